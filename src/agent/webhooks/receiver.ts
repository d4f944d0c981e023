import type { IncomingMessage } from 'node:http';
import type { WebhookResult } from '../../host/metrics.ts';
import { pushedRepositories, senderOf } from './senders.ts';

const MIB = 1024 * 1024;
export const MAX_BODY_BYTES = 10 * MIB;
/** Bodies are buffered before the sender is authenticated, so their total size is limited too. */
const MAX_BUFFERED_BYTES = 32 * MIB;
const REPORT_INTERVAL_MS = 60_000;

export interface WebhookOptions {
  /** Called for each delivery, so that the secret can rotate. Surrounding whitespace is ignored. */
  secret(): Promise<string>;
  /** Receives the repository URLs as the payload spells them. */
  onPush(repositories: string[]): void;
  /** Anyone can cause a refusal, so each reason is reported at most once a minute. */
  onRefusal?(reason: string): void;
}

interface WebhookResponse {
  result: WebhookResult;
  code: number;
  text: string;
}

const RESPONSES = {
  accepted: { result: 'accepted', code: 202, text: 'accepted' },
  ignored: { result: 'ignored', code: 200, text: 'ignored: neither a push nor a pull request' },
  unauthorized: { result: 'unauthorized', code: 401, text: 'the signature or token is missing or wrong' },
  invalid: { result: 'invalid', code: 400, text: 'the body is not JSON that names a repository' },
  cutOff: { result: 'invalid', code: 400, text: 'the body is incomplete' },
  oversized: { result: 'oversized', code: 413, text: `the body is larger than ${MAX_BODY_BYTES / MIB} MiB` },
  busy: { result: 'oversized', code: 503, text: 'too many large deliveries at once' },
  noSecret: { result: 'error', code: 503, text: 'the agent cannot read its webhook secret' },
} satisfies Record<string, WebhookResponse>;

/** Turns webhook deliveries into requests to poll. Responses never reveal whether an App uses a repository. */
export class WebhookReceiver {
  private bufferedBytes = 0;
  private readonly reportedAt = new Map<string, number>();

  constructor(private readonly options: WebhookOptions) {}

  async receive(request: IncomingMessage): Promise<WebhookResponse> {
    const response = await this.responseTo(request);
    const { code, text } = response;
    const now = performance.now();
    if (code >= 400 && now - (this.reportedAt.get(text) ?? -Infinity) >= REPORT_INTERVAL_MS) {
      this.reportedAt.set(text, now);
      this.options.onRefusal?.(text);
    }
    return response;
  }

  private async responseTo(request: IncomingMessage): Promise<WebhookResponse> {
    const { headers } = request;
    if (Number(headers['content-length']) > MAX_BODY_BYTES) return RESPONSES.oversized;
    const secret = (await this.options.secret().catch(() => undefined))?.trim();
    if (secret === undefined) return RESPONSES.noSecret;
    const body = await this.read(request);
    if (!Buffer.isBuffer(body)) return body;
    const sender = senderOf(headers);
    if (secret === '' || !sender.authenticates(secret, headers, body)) return RESPONSES.unauthorized;
    const repositories = await pushedRepositories(sender, headers, body);
    if (repositories === undefined) return RESPONSES.ignored;
    if (repositories.length === 0) return RESPONSES.invalid;
    this.options.onPush(repositories);
    return RESPONSES.accepted;
  }

  private async read(request: IncomingMessage): Promise<Buffer | WebhookResponse> {
    const chunks: Buffer[] = [];
    let size = 0;
    try {
      for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
        size += chunk.length;
        this.bufferedBytes += chunk.length;
        if (size > MAX_BODY_BYTES) return RESPONSES.oversized;
        if (this.bufferedBytes > MAX_BUFFERED_BYTES) return RESPONSES.busy;
        chunks.push(chunk);
      }
      return Buffer.concat(chunks);
    } catch {
      return RESPONSES.cutOff;
    } finally {
      this.bufferedBytes -= size;
    }
  }
}
