import { quoteRemote } from '../../net/access.ts';
import { limitBody } from '../../net/body.ts';
import { withDeadline } from '../../net/deadline.ts';
import { HostLimiter } from '../../net/limiter.ts';
import { problem } from '../../problem.ts';
import { type RemoteContext, limitsFor } from '../../shared/remote.ts';
import type { RequestKind } from '../../source.ts';
import { FLUSH, isPackPacket, linesOf, readFrames, remoteError, truncated } from '../packets.ts';
import { type GitConnection, type GitTransport, parseAdvertisement } from '../protocol.ts';
import type { SshAccess } from './access.ts';
import type { Session } from './session.ts';

type Frames = ReturnType<typeof readFrames>;

/** By default sshd starts to drop connections when ten are logging in. */
const limiter = new HostLimiter(8);

/** Git over SSH, where all requests and responses share one stream. */
export class SshTransport implements GitTransport {
  constructor(
    readonly access: SshAccess,
    private readonly context: RemoteContext,
  ) {}

  async connect<T>(kind: RequestKind, work: (connection: GitConnection) => Promise<T>): Promise<T> {
    const { access, context } = this;
    const { url } = access;
    const { silenceMs, refsBytes } = context.limits;
    const { maxBytes, deadlineMs } = limitsFor(kind, context);
    const source = { url, access, silenceMs };
    const { withSession } = await import('./session.ts');
    const inSession = async (session: Session): Promise<T> => {
      const { channel } = session;
      const frames = readFrames(limitBody(channel, { ...source, maxBytes }), access);
      const first = this.readMessage(frames, session, 'poll');
      const advertisement = await linesOf(limitBody(first, { ...source, maxBytes: refsBytes }));
      const send: GitConnection['send'] = (request, read) => {
        channel.write(request);
        return read(this.readMessage(frames, session, kind));
      };
      const result = await work({ protocol: parseAdvertisement(advertisement, access), advertisement, send });
      channel.end(FLUSH);
      return result;
    };
    return limiter.run(url.host, () =>
      withDeadline(url.host, deadlineMs, context.signal, (signal) => withSession(access, context, signal, inSession)),
    );
  }

  /** A message ends at a flush packet. A download has flushes before its pack, which do not end it. */
  private async *readMessage(frames: Frames, session: Session, kind: RequestKind): AsyncIterable<Buffer> {
    let mayEnd = kind === 'poll';
    for (let next = await frames.next(); !next.done; next = await frames.next()) {
      if (next.value === null && mayEnd) return;
      if (next.value === null) continue;
      mayEnd ||= isPackPacket(next.value);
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
