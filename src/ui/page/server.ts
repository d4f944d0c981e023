// Requests to `towline ui`. Each error's message is a clause that can be shown as it is.
import type { Message } from '../protocol.ts';

const DEADLINE_MS = 20_000;
/** The server sends a heartbeat on each stream every 2 s. */
const SILENCE_MS = 6000;
const RETRY_MS = 1000;
const NO_ANSWER = 'towline ui does not answer';

interface RequestOptions {
  /** Makes the request a POST. */
  body?: object;
  signal?: AbortSignal;
}

/** `towline ui` was not heard from. Other errors are its own answers. */
export class NoAnswer extends Error {}

export function urlOf(path: string, query: Record<string, string>): string {
  return `${path}?${new URLSearchParams(query).toString()}`;
}

async function respond(url: string, { body, signal }: RequestOptions): Promise<Response> {
  const post = body && { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
  const response = await fetch(url, { ...post, signal }).catch(unanswered);
  if (response.ok) return response;
  const text = await response.text().catch(unanswered);
  // The token is new at each start.
  const isRestarted = response.status === 403 && text.startsWith('Open the whole address');
  throw isRestarted ? new NoAnswer('towline ui was restarted. Open its new address') : new Error(text);
}

function unanswered(): never {
  throw new NoAnswer(NO_ANSWER);
}

/** Asks a `json` route. */
export async function fetchJson<T>(
  url: string,
  { body, deadlineMs = DEADLINE_MS }: { body?: object; deadlineMs?: number } = {},
): Promise<T> {
  const signal = AbortSignal.timeout(deadlineMs);
  try {
    return (await (await respond(url, { body, signal })).json().catch(unanswered)) as T;
  } catch (error) {
    throw signal.aborted ? new NoAnswer(`there was no answer within ${deadlineMs / 1000} s`) : error;
  }
}

/** Reads a `stream` or `feed` route once, until it ends or `signal` aborts. `onHeard` is called for heartbeats too. */
async function* readStream<T>(url: string, signal: AbortSignal, onHeard: () => void): AsyncGenerator<T> {
  const closed = new AbortController();
  let silence = setTimeout(() => closed.abort(), SILENCE_MS);
  try {
    const response = await respond(url, { signal: AbortSignal.any([closed.signal, signal]) });
    const reader = (response.body ?? unanswered()).pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ''; ;) {
      const lines = ((await reader.read().catch(unanswered)).value ?? unanswered()).split('\n');
      clearTimeout(silence);
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? '';
      for (const line of lines.filter((one) => one.startsWith('data: '))) {
        if (signal.aborted) return;
        const message = JSON.parse(line.slice('data: '.length)) as Message<T>;
        if ('end' in message) return;
        if ('error' in message) throw new Error(message.error);
        yield message.update;
      }
      onHeard();
      silence = setTimeout(() => closed.abort(), SILENCE_MS);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    clearTimeout(silence);
    closed.abort();
  }
}

interface Follower<T> {
  /** Called for each attempt, so that the address can say where to resume. */
  url(): string;
  onUpdate(update: T): void;
  /** The stream has failed, and is opened again after a second. */
  onError(error: Error): void;
  /** Called at the start, and whenever the tab shows again. */
  onOpening?(): void;
  onHeard?(): void;
  onEnd?(): void;
}

/**
 * Follows a stream through failures, until it ends or the returned function is called. A browser opens at most six
 * connections to one server, so a hidden tab holds none, and a page must follow at most one stream besides its feed.
 */
export function follow<T>(follower: Follower<T>): () => void {
  let attempt = new AbortController();
  const run = async ({ signal }: AbortController): Promise<void> => {
    while (!signal.aborted) {
      try {
        const updates = readStream<T>(follower.url(), signal, () => follower.onHeard?.());
        for await (const update of updates) follower.onUpdate(update);
        if (signal.aborted) return;
        stop();
        follower.onEnd?.();
      } catch (error) {
        follower.onError(error as Error);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  };
  const restart = (): void => {
    attempt.abort();
    if (document.hidden) return;
    follower.onOpening?.();
    void run((attempt = new AbortController()));
  };
  const stop = (): void => {
    attempt.abort();
    document.removeEventListener('visibilitychange', restart);
  };
  document.addEventListener('visibilitychange', restart);
  restart();
  return stop;
}
