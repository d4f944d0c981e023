import { createHmac } from 'node:crypto';
import type { ServerHostKeyAlgorithm } from 'ssh2';
import type { Failure } from '../../../api/failure.ts';
import { problem } from '../../problem.ts';
import { fingerprintOf, keyTypeOf } from './encoding.ts';

/** `ssh-rsa` is left out, because it signs with SHA-1. */
const ALGORITHMS: ServerHostKeyAlgorithm[] = [
  'ssh-ed25519',
  'ecdsa-sha2-nistp256',
  'ecdsa-sha2-nistp384',
  'ecdsa-sha2-nistp521',
  'rsa-sha2-512',
  'rsa-sha2-256',
];

/** The entries for one host in a known_hosts file, as sshd(8) describes it. */
export class KnownHost {
  private readonly name: string;
  private readonly keys: Buffer[] = [];
  private readonly revoked: Buffer[] = [];

  constructor(knownHosts: string, host: string, port: number) {
    this.name = port === 22 ? host : `[${host}]:${port}`;
    for (const line of knownHosts.split('\n')) {
      const fields = line.trim().split(/\s+/);
      const marker = fields[0]?.startsWith('@') ? fields.shift() : undefined;
      const [hosts = '', , key] = fields;
      if (key === undefined || hosts.startsWith('#') || !matchesHost(hosts, this.name)) continue;
      if (marker === undefined) this.keys.push(Buffer.from(key, 'base64'));
      if (marker === '@revoked') this.revoked.push(Buffer.from(key, 'base64'));
    }
  }

  /** A host offers only its key of the first type that both sides know, so the listed types go first. */
  get algorithms(): ServerHostKeyAlgorithm[] {
    const types = this.keys.map(keyTypeOf);
    const isListed = (name: string): boolean => types.includes(name.startsWith('rsa-') ? 'ssh-rsa' : name);
    return [...ALGORITHMS.filter(isListed), ...ALGORITHMS.filter((name) => !isListed(name))];
  }

  verify(offered: Buffer): Failure | undefined {
    const among = (keys: Buffer[]): boolean => keys.some((key) => key.equals(offered));
    if (among(this.keys) && !among(this.revoked)) return undefined;
    let detail = this.keys.length > 0 ? 'has another key for' : 'has no key for';
    if (among(this.revoked)) detail = 'revokes the key of';
    const cause = `ssh-knownhosts ${detail} ${this.name}, which offers ${keyTypeOf(offered)} ${fingerprintOf(offered)}`;
    const hint = "If the host's operator confirms this fingerprint, put the output of ssh-keyscan in ssh-knownhosts.";
    return problem('HostKeyRejected', cause, hint);
  }
}

function matchesHost(hosts: string, name: string): boolean {
  if (hosts.startsWith('|1|')) {
    const [, , salt = '', hash] = hosts.split('|');
    return createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === hash;
  }
  const patterns = hosts.toLowerCase().split(',');
  const matching = patterns.filter((pattern) => matchesPattern(pattern.replace(/^!/, ''), name));
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith('!'));
}

/** Matches the wildcards `*` and `?`. As a regular expression, a crafted pattern could take exponential time. */
function matchesPattern(pattern: string, name: string): boolean {
  let [at, star, resume] = [0, -1, 0];
  for (let index = 0; index < name.length;) {
    if (pattern[at] === '*') [star, resume] = [at++, index];
    else if (pattern[at] === '?' || pattern[at] === name[index]) [at, index] = [at + 1, index + 1];
    else if (star >= 0) [at, index] = [star + 1, ++resume];
    else return false;
  }
  return /^\**$/.test(pattern.slice(at));
}
