import { connect } from 'node:net';
import { finished } from 'node:stream/promises';
import ssh2, { type ClientChannel } from 'ssh2';
import { textAt } from '../../../api/json.ts';
import { untilAborted } from '../../../host/concurrency.ts';
import { networkFailure, timedOut } from '../../net/failures.ts';
import { normalizeHost } from '../../net/policy.ts';
import { invalid, problem } from '../../problem.ts';
import type { RemoteContext } from '../../shared/remote.ts';
import { SECRET_HINT, type SshAccess } from './access.ts';
import { KnownHost } from './known-hosts.ts';

export interface Session {
  channel: ClientChannel;
  /** What the host wrote to stderr, once the command has ended. */
  stderr(): Promise<string>;
}

const MAX_STDERR_LENGTH = 4096;

/** Runs git-upload-pack on a new connection, which is closed when `work` ends. */
export async function withSession<T>(
  access: SshAccess,
  { http, limits: { silenceMs } }: RemoteContext,
  signal: AbortSignal,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const { url } = access;
  const { port, user: username, path, privateKey, knownHosts } = access.ssh;
  const host = normalizeHost(url.hostname);
  const known = new KnownHost(knownHosts, host, port);
  checkPrivateKey(privateKey);
  const failed = new AbortController();
  const fail = (error: unknown): void => failed.abort(error);
  const client = new ssh2.Client().on('error', fail);
  try {
    signal.throwIfAborted();
    http.policy.check(host);
    const sock = connect({ host: url.hostname.replace(/^\[|\]$/g, ''), port, lookup: http.lookup, noDelay: true });
    sock.setTimeout(silenceMs, () => fail(timedOut(`${url.host} said nothing for ${silenceMs / 1000}s`)));
    const opened = new Promise<ClientChannel>((resolve, reject) => {
      client.on('close', () => reject(new Error('the host closed it')));
      client.on('ready', () => {
        const command = `git-upload-pack '${path.replace(/['!]/g, "'\\$&'")}'`;
        client.exec(command, { env: { GIT_PROTOCOL: 'version=2' } }, (error, channel) =>
          error ? reject(error) : resolve(channel),
        );
      });
      const hostVerifier = (key: Buffer): boolean => {
        const failure = known.verify(key);
        if (failure) fail(failure);
        return failure === undefined;
      };
      const algorithms = { serverHostKey: known.algorithms };
      client.connect({ sock, username, privateKey, hostVerifier, algorithms, readyTimeout: 0 });
    });
    try {
      const result = await untilAborted(untilAborted(opened.then(sessionOn).then(work), failed.signal), signal);
      client.end();
      return result;
    } finally {
      sock.destroy();
    }
  } catch (error) {
    if (textAt(error, 'level') !== 'client-authentication') throw networkFailure(error, url, access, silenceMs);
    const hint = 'Check the user, and that the public key is added to the repository or account.';
    throw problem('AuthenticationFailed', `${url.host} refused the ssh-privatekey for the user ${username}`, hint);
  }
}

function sessionOn(channel: ClientChannel): Session {
  let text = '';
  channel.on('error', () => {});
  channel.stderr.on('data', (bytes: Buffer) => (text = (text + bytes.toString()).slice(0, MAX_STDERR_LENGTH)));
  return { channel, stderr: () => finished(channel.stderr, { writable: false }).then(() => text) };
}

/** Checks the key first, because ssh2's own error might quote it. */
function checkPrivateKey(text: string): void {
  const [key] = [ssh2.utils.parseKey(text)].flat();
  if (key !== undefined && !(key instanceof Error) && key.isPrivateKey()) return;
  const isEncrypted = key instanceof Error && /passphrase/.test(key.message);
  const detail = isEncrypted ? 'has a passphrase' : 'is no private key as ssh-keygen writes it';
  throw invalid('InvalidSecret', `ssh-privatekey ${detail}`, SECRET_HINT);
}
