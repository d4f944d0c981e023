import { Decrypter } from 'age-encryption';
import { attempt } from '../../host/attempt.ts';
import { invalid } from '../errors.ts';
import type { SourceFile } from '../source-file.ts';
import { Decryption } from './cipher.ts';
import { parseSopsFile } from './formats.ts';

export type SopsTask = { files: [SourceFile]; identities: string[] };
type SopsResult = { bytes: Uint8Array; secretTexts: string[] };

/** Matches an armored age key in every SOPS format. The formats differ only in their line breaks. */
const WRAPPED_KEY = /-----BEGIN AGE ENCRYPTED FILE-----([\w+/=\s\\]{1,8192})-----END AGE/g;
const MAX_RECIPIENTS = 64;
const DATA_KEY_BYTES = 32;

/** The sops program is not used, because a file's metadata could make it contact any host. */
export async function prepareSops({ files: [file], identities }: SopsTask): Promise<() => SopsResult | undefined> {
  const dataKey = await unwrapDataKey(Buffer.from(file.bytes).toString(), identities);
  return () => {
    const parsed = parseSopsFile(file);
    if (parsed === undefined) return undefined;
    if (dataKey?.length !== DATA_KEY_BYTES) {
      const [cause, hint] =
        dataKey === undefined
          ? ["none of the Secret's age identities opens this file", 'Add its recipient with sops updatekeys.']
          : ['the key is split among key groups, which is not supported', 'Use one group.'];
      throw invalid('DecryptionFailed', file.path, cause, hint);
    }
    const decryption = new Decryption(file.path, parsed, dataKey);
    const content = parsed.write(decryption.documents());
    const bytes = typeof content === 'string' ? new TextEncoder().encode(content) : content;
    return { bytes, secretTexts: decryption.secretTexts };
  };
}

async function unwrapDataKey(text: string, identities: readonly string[]): Promise<Uint8Array | undefined> {
  const decrypter = new Decrypter();
  // An invalid identity is skipped, since the library's error would quote it.
  for (const identity of identities) attempt(() => decrypter.addIdentity(identity));
  for (const [, armored = ''] of [...text.matchAll(WRAPPED_KEY)].slice(-MAX_RECIPIENTS).reverse()) {
    const wrapped = new Uint8Array(Buffer.from(armored.replace(/\\n|\s/g, ''), 'base64'));
    const key = await decrypter.decrypt(wrapped).catch(() => undefined);
    if (key !== undefined) return key;
  }
  return undefined;
}
