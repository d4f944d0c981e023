import type { Key } from 'openpgp';
import { checkSshSignature, readSshKeys } from './ssh.ts';

export interface Signed {
  /** For messages, such as "commit 1a2b3c4". */
  what: string;
  /** Undefined for an object that is not signed. */
  signature: string | undefined;
  payload: Uint8Array;
}

export interface SignatureCheck {
  /** The Secret's values by key. */
  keys: Record<string, string>;
  /** One valid signature among these is enough. */
  objects: Signed[];
}

/** Empty if the signature is valid. */
export type CheckResult = { unreadable?: string; rejection?: string };

/** Runs on a worker thread, because a crafted key or signature can take long to check. */
export async function checkSignatures({ keys, objects }: SignatureCheck): Promise<CheckResult> {
  const ssh: Buffer[] = [];
  const pgp: Key[] = [];
  for (const [name, text] of Object.entries(keys)) {
    const isPgp = text.includes('-----BEGIN PGP ');
    const found = isPgp ? await (await import('./openpgp.ts')).readOpenPgpKeys(text) : readSshKeys(text);
    if (found === undefined) return { unreadable: name };
    for (const key of found) {
      if (Buffer.isBuffer(key)) ssh.push(key);
      else pgp.push(key);
    }
  }
  const rejections: string[] = [];
  for (const object of objects) {
    const rejection = await checkObject(object, ssh, pgp);
    if (rejection === undefined) return {};
    rejections.push(`${object.what} ${rejection}`);
  }
  return { rejection: rejections.join(', and ') };
}

async function checkObject({ signature, payload }: Signed, ssh: Buffer[], pgp: Key[]): Promise<string | undefined> {
  if (signature === undefined) return 'is not signed';
  if (signature.startsWith('-----BEGIN SSH SIGNATURE')) return checkSshSignature(signature, payload, ssh);
  if (!signature.startsWith('-----BEGIN PGP SIGNATURE')) return 'has no OpenPGP or SSH signature';
  return (await import('./openpgp.ts')).checkOpenPgpSignature(signature, payload, pgp);
}
