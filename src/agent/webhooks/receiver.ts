import type { IncomingMessage } from 'node:http';
import type { WebhookResult } from '../../host/metrics.ts';
import { isPush, repositoriesIn, senderOf } from './senders.ts';

const MIB = 1024 * 1024;
export const MAX_BODY_BYTES = 10 * MIB;
/** A body is held before its sender is known, so all of them together have a limit too. */
const MAX_HELD_BYTES = 32 * MIB;

export interface WebhookOptions {
  /** Asked for each delivery, so that it can rotate. Space around it does not count. */
  secret(): Promise<string>;
  /** Gets the URLs as the payload spells them. */
  onPush(repositories: string[]): void;
}

interface Receipt {
  result: WebhookResult;
  code: number;
  text: string;
}

const RECEIPTS = {
  accepted: { result: 'accepted', code: 202, text: 'accepted' },
  ignored: { result: 'ignored', code: 200, text: 'ignored: not a push' },
  unauthorized: { result: 'unauthorized', code: 401, text: 'the signature or token is missing or wrong' },
  invalid: { result: 'invalid', code: 400, text: 'the body is not JSON that names a repository' },
  cutOff: { result: 'invalid', code: 400, text: 'the body is incomplete' },
  oversized: { result: 'oversized', code: 413, text: `the body is larger than ${MAX_BODY_BYTES / MIB} MiB` },
  busy: { result: 'oversized', code: 503, text: 'too many large deliveries at once' },
  noSecret: { result: 'error', code: 503, text: 'the agent cannot read its webhook secret' },
} satisfies Record<string, Receipt>;

/** Turns deliveries into hints to poll. It knows no App, so no answer can tell of one. */
export class WebhookReceiver {
  private heldBytes = 0;

  constructor(private readonly options: WebhookOptions) {}

  async receive(request: IncomingMessage): Promise<Receipt> {
    const { headers } = request;
    if (Number(headers['content-length']) > MAX_BODY_BYTES) return RECEIPTS.oversized;
    const secret = (await this.options.secret().catch(() => undefined))?.trim();
    if (secret === undefined) return RECEIPTS.noSecret;
    const body = await this.read(request);
    if (!Buffer.isBuffer(body)) return body;
    const sender = senderOf(headers);
    if (secret === '' || !sender.proves(secret, headers, body)) return RECEIPTS.unauthorized;
    if (!isPush(sender, headers)) return RECEIPTS.ignored;
    const repositories = repositoriesIn(sender, body);
    if (repositories.length === 0) return RECEIPTS.invalid;
    this.options.onPush(repositories);
    return RECEIPTS.accepted;
  }

  private async read(request: IncomingMessage): Promise<Buffer | Receipt> {
    const chunks: Buffer[] = [];
    let size = 0;
    try {
      for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
        size += chunk.length;
        this.heldBytes += chunk.length;
        if (size > MAX_BODY_BYTES) return RECEIPTS.oversized;
        if (this.heldBytes > MAX_HELD_BYTES) return RECEIPTS.busy;
        chunks.push(chunk);
      }
      return Buffer.concat(chunks);
    } catch {
      return RECEIPTS.cutOff;
    } finally {
      this.heldBytes -= size;
    }
  }
}
