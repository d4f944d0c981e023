import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Failure, messageOf } from '../api/failure.ts';
import { dataWithoutCredentials } from '../client/view/masking.ts';
import { SECURITY_HEADERS } from './guard.ts';
import type { Message } from './protocol.ts';
import { HttpError } from './route.ts';

const MAX_BODY_BYTES = 64 * 1024;
/** The page takes a stream that misses three heartbeats for dead. */
const HEARTBEAT_MS = 2000;

export function send(
  response: ServerResponse,
  code: number,
  body: string | Buffer,
  type = 'text/plain; charset=utf-8',
): void {
  response.writeHead(code, { ...SECURITY_HEADERS, 'content-type': type }).end(body);
}

export function sendJson(response: ServerResponse, data: unknown): void {
  send(response, 200, JSON.stringify(dataWithoutCredentials(data ?? null)), 'application/json');
}

/** Sends server-sent events. The last one says that the stream has ended, or why it failed. */
export async function sendStream(
  response: ServerResponse,
  updates: AsyncIterable<unknown>,
  signal: AbortSignal,
): Promise<void> {
  const write = (message: Message<unknown>): boolean =>
    response.write(`data: ${JSON.stringify(dataWithoutCredentials(message))}\n\n`);
  response.writeHead(200, { ...SECURITY_HEADERS, 'content-type': 'text/event-stream' }).write(':\n\n');
  const heartbeat = setInterval(() => response.writableNeedDrain || response.write(':\n\n'), HEARTBEAT_MS);
  try {
    // The next update is read only when the page is ready for it, so that a slow page builds up no backlog here.
    for await (const update of updates) if (!write({ update })) await once(response, 'drain', { signal });
    write({ end: true });
  } catch (error) {
    write({ error: causeOf(error) });
  } finally {
    clearInterval(heartbeat);
    response.end();
  }
}

export function causeOf(error: unknown): string {
  return dataWithoutCredentials(error instanceof Failure ? error.details.cause : messageOf(error));
}

export async function readJson(request: IncomingMessage): Promise<unknown> {
  // A form of another site cannot send this type.
  if (request.headers['content-type'] !== 'application/json') throw new HttpError(415, 'send application/json');
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw new HttpError(413, `the request is larger than ${MAX_BODY_BYTES / 1024} KiB`);
    chunks.push(chunk);
  }
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    throw new HttpError(400, 'the request is not JSON');
  }
}
