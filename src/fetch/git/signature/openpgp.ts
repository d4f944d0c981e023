import { type Key, createMessage, readKeys, readSignature, verify } from 'openpgp';
import { messageOf } from '../../../api/failure.ts';

/** Undefined if the text holds anything but readable public keys. */
export async function readOpenPgpKeys(text: string): Promise<Key[] | undefined> {
  const blocks = text.split(/(?=-----BEGIN PGP )/).filter((block) => block.startsWith('-----BEGIN PGP '));
  if (!blocks.every((block) => block.startsWith('-----BEGIN PGP PUBLIC KEY BLOCK'))) return undefined;
  const read = await Promise.all(blocks.map((armoredKeys) => readKeys({ armoredKeys }))).catch(() => undefined);
  return read?.flat();
}

/** Returns why the signature is rejected, if it is. The key must be valid at signing, and not compromised since. */
export async function checkOpenPgpSignature(
  armored: string,
  payload: Uint8Array,
  trusted: Key[],
): Promise<string | undefined> {
  try {
    const signature = await readSignature({ armoredSignature: armored });
    const ids = signature.getSigningKeyIDs();
    const [id] = ids;
    if (id === undefined || ids.length > 1) return 'does not have exactly one OpenPGP signature';
    if (!trusted.some((key) => key.getKeys(id).length > 0)) {
      return `is signed by the OpenPGP key ${id.toHex().toUpperCase()}, which is not among the keys`;
    }
    const message = await createMessage({ binary: payload });
    await verify({ message, signature, verificationKeys: trusted, expectSigned: true, format: 'binary' });
    return undefined;
  } catch (error) {
    return `has an OpenPGP signature that does not hold (${messageOf(error).slice(0, 200)})`;
  }
}
