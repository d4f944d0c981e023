import { isUtf8 } from 'node:buffer';
import { createDecipheriv, createHash, type Hash } from 'node:crypto';
import { invalid } from '../errors.ts';
import type { SopsFile } from './formats.ts';

const ENCRYPTED = /^ENC\[AES256_GCM,data:([^,]*),iv:([^,]+),tag:([^,]+),type:(\w+)\]$/;
/** Under `mac_only_encrypted`, sops seeds the MAC with this. */
const ONLY_ENCRYPTED_SEED = createHash('sha256').update('sops').digest();
/** These fields identify an object. Redacting them would garble every message about the object. */
const IDENTIFYING = /^(apiVersion|kind|type|metadata:(name|namespace)):$/;
const COMMENT = Symbol('comment');

/** Decrypts one file's values, and checks the MAC to prove that none was changed, added, moved or dropped. */
export class Decryption {
  readonly secretTexts: string[] = [];
  private readonly mac: Hash = createHash('sha512');
  private readonly onlyEncrypted: boolean;
  private isManifest = false;

  constructor(
    private readonly path: string,
    private readonly file: SopsFile,
    private readonly dataKey: Uint8Array,
  ) {
    this.onlyEncrypted = String(file.metadata.get('mac_only_encrypted')) === 'true';
    if (this.onlyEncrypted) this.mac.update(ONLY_ENCRYPTED_SEED);
  }

  documents(): unknown[] {
    const { documents, metadata } = this.file;
    const plain = documents.map((document) => {
      this.isManifest = document.has('apiVersion') && document.has('kind');
      return this.walk(document, '');
    });
    const expected = this.decrypt(String(metadata.get('mac')), String(metadata.get('lastmodified'))).toString();
    if (expected !== this.mac.digest('hex').toUpperCase()) this.fail();
    return plain;
  }

  /** `keys` is the value's path, which sops uses as the additional authenticated data. */
  private walk(value: unknown, keys: string): unknown {
    if (Array.isArray(value)) return value.map((item) => this.walk(item, keys)).filter((item) => item !== COMMENT);
    if (value instanceof Map) {
      return Object.fromEntries([...value].map(([key, item]) => [key, this.walk(item, `${keys}${String(key)}:`)]));
    }
    if (value === null) return null;
    const type = typeof value === 'string' ? ENCRYPTED.exec(value)?.[4] : undefined;
    if (type === 'comment') return COMMENT;
    if (type === undefined) {
      if (!this.onlyEncrypted) this.mac.update(macTextOf(value));
      return typeof value === 'bigint' ? this.exact(value) : value;
    }
    const bytes = this.decrypt(value as string, keys);
    this.mac.update(bytes);
    const text = bytes.toString();
    if (type === 'bool') return text.toLowerCase() === 'true';
    if (!this.isManifest || !IDENTIFYING.test(keys)) this.secretTexts.push(text);
    if (type === 'int') return this.exact(BigInt(/^-?\d+$/.test(text) ? text : this.fail()));
    if (type === 'float') return Number(text);
    return isUtf8(bytes) ? text : new Uint8Array(bytes);
  }

  private decrypt(encrypted: string, additionalData: string): Buffer {
    const [, data = '', iv = '', tag = ''] = ENCRYPTED.exec(encrypted) ?? [];
    try {
      const cipher = createDecipheriv('aes-256-gcm', this.dataKey, Buffer.from(iv, 'base64'), { authTagLength: 16 });
      cipher.setAAD(Buffer.from(additionalData)).setAuthTag(Buffer.from(tag, 'base64'));
      return Buffer.concat([cipher.update(Buffer.from(data, 'base64')), cipher.final()]);
    } catch {
      return this.fail();
    }
  }

  private exact(integer: bigint): number {
    if (Number.isSafeInteger(Number(integer))) return Number(integer);
    throw invalid('InvalidYaml', this.path, 'an integer is too large to keep exactly', 'Put it in quotes.');
  }

  private fail(): never {
    const hint = 'Restore it, and edit it only through sops.';
    throw invalid('DecryptionFailed', this.path, 'the file was changed after it was encrypted', hint);
  }
}

function macTextOf(value: unknown): string {
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (typeof value !== 'number') return String(value);
  return value.toLocaleString('en', { useGrouping: false, maximumSignificantDigits: 21 });
}
