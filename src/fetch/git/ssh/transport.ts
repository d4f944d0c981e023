import { quoteRemote } from '../../net/access.ts';
import { limitBody } from '../../net/body.ts';
import { withDeadline } from '../../net/deadline.ts';
import { HostLimiter } from '../../net/limiter.ts';
import { problem } from '../../problem.ts';
import { type RemoteContext, limitsFor } from '../../shared/remote.ts';
import type { RequestKind } from '../../source.ts';
import { FLUSH, truncated, isPackPacket, linesOf, readFrames, remoteError } from '../packets.ts';
import {
  type Protocol,
  type PackRequest,
  type GitTransport,
  parseAdvertisement,
  encodeLsRefs,
  encodeFetch,
} from '../protocol.ts';
import type { SshAccess } from './access.ts';
import type { Session } from './session.ts';

interface Connection {
  protocol: Protocol;
  advertisement: string[];
  /** Returns the packets of the response, which ends at the first flush after a packet that passes `isLastPart`. */
  send(request: string, isLastPart?: (packet: Buffer) => boolean): AsyncIterable<Buffer>;
}

/** By default sshd starts to drop connections when ten are logging in. */
const limiter = new HostLimiter(8);

/** Git over SSH, where all requests and responses share one stream. */
export class SshTransport implements GitTransport {
  constructor(
    readonly access: SshAccess,
    private readonly context: RemoteContext,
  ) {}

  listRefs(prefixes: readonly string[]): Promise<string[]> {
    return this.withConnection('poll', async (host) =>
      host.protocol.version === 0 ? host.advertisement : linesOf(host.send(encodeLsRefs(prefixes))),
    );
  }

  requestPack(request: PackRequest, read: (packets: AsyncIterable<Buffer>) => Promise<void>): Promise<void> {
    return this.withConnection('download', (host) =>
      read(host.send(encodeFetch(host.protocol, request), isPackPacket)),
    );
  }

  private async withConnection<T>(kind: RequestKind, work: (host: Connection) => Promise<T>): Promise<T> {
    const { access, context } = this;
    const { url } = access;
    const { silenceMs, refsBytes } = context.limits;
    const { maxBytes, deadlineMs } = limitsFor(kind, context);
    const source = { url, access, silenceMs };
    const { withSession } = await import('./session.ts');
    const inSession = async (session: Session): Promise<T> => {
      const { channel } = session;
      const frames = readFrames(limitBody(channel, { ...source, maxBytes }), access);
      const advertisement = await linesOf(
        limitBody(this.readMessage(frames, session), { ...source, maxBytes: refsBytes }),
      );
      const result = await work({
        advertisement,
        protocol: parseAdvertisement(advertisement, access),
        send: (request, isLastPart) => {
          channel.write(request);
          return this.readMessage(frames, session, isLastPart);
        },
      });
      channel.end(FLUSH);
      return result;
    };
    return limiter.run(url.host, () =>
      withDeadline(url.host, deadlineMs, context.signal, (signal) => withSession(access, context, signal, inSession)),
    );
  }

  private async *readMessage(
    frames: AsyncIterator<Buffer | null>,
    session: Session,
    isLastPart?: (packet: Buffer) => boolean,
  ): AsyncIterable<Buffer> {
    let mayEnd = isLastPart === undefined;
    for (let next = await frames.next(); !next.done; next = await frames.next()) {
      if (next.value === null && mayEnd) return;
      if (next.value === null) continue;
      mayEnd ||= isLastPart?.(next.value) ?? false;
      yield next.value;
    }
    const { access } = this;
    const stderr = await session.stderr();
    if (stderr.trim() === '') throw truncated(access);
    if (!/not appear to be a git repo|not (be )?found|not exist/i.test(stderr)) throw remoteError(stderr, access);
    const cause = `${access.url.href} reports: ${quoteRemote(stderr, access)}`;
    throw problem('SourceNotFound', cause, 'Check the URL, and that the key may read the repository.');
  }
}
