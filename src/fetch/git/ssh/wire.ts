import { quoteRemote } from '../../net/access.ts';
import { capped } from '../../net/body.ts';
import { withDeadline } from '../../net/deadline.ts';
import { HostGate } from '../../net/gate.ts';
import { problem } from '../../problem.ts';
import { type RemoteContext, limitsFor } from '../../shared/remote.ts';
import type { RequestKind } from '../../source.ts';
import { FLUSH, brokeOff, isPackPacket, linesOf, readFrames, refusal } from '../packets.ts';
import { type Dialect, type PackWish, type Wire, dialectOf, listRefsRequest, packRequest } from '../protocol.ts';
import type { SshAccess } from './access.ts';
import type { Session } from './session.ts';

interface Conversation {
  dialect: Dialect;
  advertisement: string[];
  /** The packets of the answer. It ends at the first flush after one for which `isLastPart` holds. */
  ask(request: string, isLastPart?: (packet: Buffer) => boolean): AsyncIterable<Buffer>;
}

/** By default sshd starts to drop connections when ten are logging in. */
const gate = new HostGate(8);

/** Git over SSH. Unlike an HTTP answer, the stream goes on after each message. */
export class SshWire implements Wire {
  constructor(
    readonly access: SshAccess,
    private readonly context: RemoteContext,
  ) {}

  listRefs(prefixes: readonly string[]): Promise<string[]> {
    return this.converse('poll', async (host) =>
      host.dialect.version === 0 ? host.advertisement : linesOf(host.ask(listRefsRequest(prefixes))),
    );
  }

  requestPack(wish: PackWish, read: (packets: AsyncIterable<Buffer>) => Promise<void>): Promise<void> {
    return this.converse('download', (host) => read(host.ask(packRequest(host.dialect, wish), isPackPacket)));
  }

  private async converse<T>(kind: RequestKind, talk: (host: Conversation) => Promise<T>): Promise<T> {
    const { access, context } = this;
    const { url } = access;
    const { silenceMs, refsBytes } = context.limits;
    const { maxBytes, deadlineMs } = limitsFor(kind, context);
    const source = { url, access, silenceMs };
    const { withSession } = await import('./session.ts');
    const inSession = async (session: Session): Promise<T> => {
      const { channel } = session;
      const frames = readFrames(capped(channel, { ...source, maxBytes }), access);
      const advertisement = await linesOf(capped(this.message(frames, session), { ...source, maxBytes: refsBytes }));
      const result = await talk({
        advertisement,
        dialect: dialectOf(advertisement, access),
        ask: (request, isLastPart) => {
          channel.write(request);
          return this.message(frames, session, isLastPart);
        },
      });
      channel.end(FLUSH);
      return result;
    };
    return gate.pass(url.host, () =>
      withDeadline(url.host, deadlineMs, context.signal, (signal) => withSession(access, context, signal, inSession)),
    );
  }

  private async *message(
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
    const complaint = await session.complaint();
    if (complaint.trim() === '') throw brokeOff(access);
    if (!/not appear to be a git repo|not (be )?found|not exist/i.test(complaint)) throw refusal(complaint, access);
    const cause = `${access.url.href} reports: ${quoteRemote(complaint, access)}`;
    throw problem('SourceNotFound', cause, 'Check the URL, and that the key may read the repository.');
  }
}
