import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import { appKey, type AppName } from './app.ts';

export const KEY_BYTES = 32;
const ID_LENGTH = 8;
const MAC_LENGTH = 32;
const KEYED_DIGEST = new RegExp(`^[0-9a-f]{${ID_LENGTH + MAC_LENGTH}}$`);
const CIPHER = 'aes-256-gcm';
const IV_BYTES = 12;
const TAG_BYTES = 16;

export function isKeyed(digest: string | undefined): boolean {
  return KEYED_DIGEST.test(digest ?? '');
}

/** Whether two digests were made with different keys, so that comparing them tells nothing. */
export function haveDifferentKeys(first: string | undefined, second: string | undefined): boolean {
  return isKeyed(first) && isKeyed(second) && first?.slice(0, ID_LENGTH) !== second?.slice(0, ID_LENGTH);
}

/** Seals secret values, and keys the digests that cover them. */
export class Key {
  private readonly id: string;

  /** A key that is not stored ends with the process. */
  constructor(
    private readonly bytes: Buffer,
    readonly isStored: boolean,
  ) {
    this.id = this.mac('id', '').toString('hex').slice(0, ID_LENGTH);
  }

  static temporary(): Key {
    return new Key(randomBytes(KEY_BYTES), false);
  }

  /** Each App has a key of its own, or a tenant could test a guess by deploying it and comparing the digests. */
  forApp(app: AppName): Key {
    return new Key(this.mac('app', appKey(app)), this.isStored);
  }

  /** The keyed form of a digest, which starts with the key's id. A digest that is keyed already stays as it is. */
  keyed(digest: string): string {
    return isKeyed(digest) ? digest : this.id + this.mac('digest', digest).toString('hex').slice(0, MAC_LENGTH);
  }

  /** Whether two digests, keyed or not, stand for the same content. */
  areSame(first: string, second: string): boolean {
    return first === second || this.keyed(first) === this.keyed(second);
  }

  /** The nonce derives from the content, so that sealing it again after a crash gives the same Secret. */
  seal(content: Buffer): string {
    const iv = this.mac('iv', content).subarray(0, IV_BYTES);
    const cipher = createCipheriv(CIPHER, this.mac('seal', iv), iv);
    return Buffer.concat([iv, cipher.update(content), cipher.final(), cipher.getAuthTag()]).toString('base64');
  }

  /** Undefined if another key sealed it, or it was changed. */
  open(sealed: string): Buffer | undefined {
    const bytes = Buffer.from(sealed, 'base64');
    const iv = bytes.subarray(0, IV_BYTES);
    try {
      const cipher = createDecipheriv(CIPHER, this.mac('seal', iv), iv, { authTagLength: TAG_BYTES });
      cipher.setAuthTag(bytes.subarray(-TAG_BYTES));
      return Buffer.concat([cipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)), cipher.final()]);
    } catch {
      return undefined;
    }
  }

  private mac(purpose: string, content: string | Buffer): Buffer {
    return createHmac('sha256', this.bytes).update(`${purpose}\n`).update(content).digest();
  }
}
