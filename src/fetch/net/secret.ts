import { X509Certificate } from 'node:crypto';
import type { Failure } from '../../api/failure.ts';
import type { References } from '../../api/references.ts';
import { invalid } from '../problem.ts';

/** `username` is undefined for a bare token, whose use depends on the kind of source. */
export interface Login {
  username: string | undefined;
  password: string;
}

const LOGIN_HINT = 'Give it username and password, or token, and ca.crt in PEM form if the host needs one.';

/** The Secret in a source's `secretRef`. */
export class SourceSecret {
  private readonly data: ReadonlyMap<string, Buffer>;

  constructor(
    readonly name: string,
    references: References,
  ) {
    this.data = references('Secret', name).data;
  }

  /** A value that was made from a file usually ends in a line break, and some editors start it with a BOM. */
  text(key: string): string | undefined {
    return new TextDecoder().decode(this.data.get(key)).replace(/[\r\n]+$/, '') || undefined;
  }

  ca(): string | undefined {
    const ca = this.text('ca.crt');
    if (ca !== undefined && !isCertificate(ca)) throw this.error('has a ca.crt that is no PEM certificate');
    return ca;
  }

  /** Undefined for a Secret that holds only a CA. */
  login(): Login | undefined {
    const [username, password, token] = ['username', 'password', 'token'].map((key) => this.text(key));
    if (token !== undefined && password !== undefined) throw this.error('has both a password and a token');
    if (token !== undefined) return { username, password: token };
    if (username !== undefined && password !== undefined) return { username, password };
    if (username !== undefined) throw this.error('has a username but no password or token');
    if (password !== undefined) throw this.error('has a password but no username');
    if (this.ca() === undefined) throw this.error('has none of the keys username, password, token and ca.crt');
    return undefined;
  }

  error(detail: string, hint = LOGIN_HINT): Failure {
    return invalid('InvalidSecret', `Secret ${this.name} ${detail}`, hint, 'secretRef');
  }
}

export function secretIn(secretRef: { name: string } | undefined, references: References): SourceSecret | undefined {
  return secretRef && new SourceSecret(secretRef.name, references);
}

function isCertificate(pem: string): boolean {
  try {
    return new X509Certificate(pem).raw.length > 0;
  } catch {
    return false;
  }
}
