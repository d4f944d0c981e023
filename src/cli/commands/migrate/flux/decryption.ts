import type { JsonMap } from '../../../../api/json.ts';
import { looksEncrypted } from '../../../../render/sops/encrypted.ts';
import type { Field } from '../field.ts';

/** What a SOPS file's metadata has for a key of each cloud. */
const KEYS = { aws: /\barn:aws[\w-]*:kms:/, gcp: /resource_id"?[:=] ?"?projects\//, azure: /vault_url"?[:=]/ };

/** `texts` are the files that the Kustomization reads, if they are known. `defaultKeys` is the controller's own Secret. */
export function decryptionOf(decryption: Field, texts?: readonly string[], defaultKeys?: string): JsonMap[] {
  if (!decryption.isSet) return [];
  const encrypted = texts?.filter((text) => looksEncrypted(Buffer.from(text)));
  const name = decryption.at('secretRef', 'name').text() ?? (encrypted?.length === 0 ? undefined : defaultKeys);
  const [provider] = Object.entries(KEYS).find(([, key]) => encrypted?.some((text) => key.test(text))) ?? [];
  decryption.take();
  if (provider !== undefined)
    decryption.note(`signs in to ${provider} as the App's account. Give that the use of the key.`);
  else if (name === undefined && encrypted?.length === 0) decryption.drop('it names no key, and no file is encrypted');
  else if (name === undefined)
    decryption.dropAndPause('add a sops step with a Secret of keys, or with the provider of their cloud');
  else if (texts === undefined) {
    decryption.note(
      "takes age and PGP keys from its Secret. For a cloud's key service, set provider on the sops step.",
    );
  }
  const keys = name === undefined ? undefined : { privateKeysSecretRef: { name } };
  return (keys ?? provider) === undefined ? [] : [{ sops: { age: keys, pgp: keys, provider } }];
}
