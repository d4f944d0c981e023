import type { Failure } from '../../api/failure.ts';
import { isEncrypted } from '../../api/files.ts';
import { textAt, type JsonMap } from '../../api/json.ts';
import { invalid } from '../errors.ts';

export const CIPHERTEXT_START = 'ENC[AES256_GCM,';
/** Either field of the metadata is enough, so that a file that has lost the other is refused and not deployed as it is. */
const METADATA = /(?:^[ \t]+|^sops_|^|")(?:mac"? *[:=]\s*["']?ENC\[AES256_GCM,|lastmodified"? *[:=] ?["']?\d{4}-)/m;
const DOTENV_METADATA = /^sops_(mac=ENC\[|lastmodified=\d{4}-)/m;

/** Other kinds than these, such as SopsSecret, are decrypted by an operator of their own. */
export function refuseEncryptedObject(object: JsonMap, where: string): void {
  if (!/^(Secret|ConfigMap|ENC\[.*)$/.test(String(object.kind))) return;
  if (!isEncrypted(object)) return;
  // `where` may be a kustomization or a template, and not the encrypted file.
  const name = `${String(object.kind)} ${textAt(object, 'metadata', 'name') ?? ''}`.trim();
  throw stillEncrypted(where, name.includes(CIPHERTEXT_START) ? 'an object' : name);
}

/** Whether sops has encrypted even the kind of an object in this file, so that no operator can be meant to decrypt it. */
export function hasEncryptedKind(bytes: Uint8Array): boolean {
  return hasMetadata(bytes, /^(kind: |\t"kind": ")ENC\[AES256_GCM,/m);
}

/** A quick test that every SOPS file passes. A file that only quotes a SOPS file may pass it too. */
export function looksEncrypted(bytes: Uint8Array): boolean {
  return hasMetadata(bytes, METADATA);
}

export function isEncryptedDotenv(bytes: Uint8Array): boolean {
  return hasMetadata(bytes, DOTENV_METADATA);
}

function hasMetadata(bytes: Uint8Array, field: RegExp): boolean {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  return buffer.includes(CIPHERTEXT_START) && field.test(buffer.toString('latin1'));
}

export function stillEncrypted(where: string, object?: string): Failure {
  const hint = `Put a sops step first in spec.template, with paths that cover ${object ? 'its' : 'this'} file.`;
  return invalid('StillEncrypted', where, `${object ?? 'this'} is encrypted with SOPS`, hint);
}
