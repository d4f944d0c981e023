import type { Failure } from '../../api/failure.ts';
import { textAt } from '../../api/json.ts';
import { invalid } from '../errors.ts';

const MAC = /^(?:[ \t]+mac: "?|sops_mac=|mac += )ENC\[AES256_GCM,|"mac": ?"ENC\[AES256_GCM,/m;
const DOTENV_MAC = /^sops_mac=ENC\[/m;

export function isEncrypted(document: unknown): boolean {
  return textAt(document, 'sops', 'mac')?.startsWith('ENC[') ?? false;
}

/** A quick test that every SOPS file passes. A file that only quotes a SOPS file may pass it too. */
export function looksEncrypted(bytes: Uint8Array): boolean {
  return hasMac(bytes, MAC);
}

export function isEncryptedDotenv(bytes: Uint8Array): boolean {
  return hasMac(bytes, DOTENV_MAC);
}

function hasMac(bytes: Uint8Array, mac: RegExp): boolean {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  return buffer.includes('ENC[AES256_GCM,') && mac.test(buffer.toString('latin1'));
}

export function stillEncrypted(where: string): Failure {
  const hint = 'Put a sops step first in spec.template, with paths that cover this file.';
  return invalid('StillEncrypted', where, 'this is encrypted with SOPS', hint);
}
