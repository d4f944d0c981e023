import { setTimeout as delay } from 'node:timers/promises';
import type { LogSink } from '../../client/logs/container-log.ts';
import { readLogs } from '../../client/logs/logs.ts';
import { MAX_LINES, newestLines } from '../page/object/log-lines.ts';
import type { LogUpdate } from '../protocol.ts';
import { HttpError, type PageRequest } from '../route.ts';
import { readTarget } from './object.ts';

/** The page gets at most one update in this time, however much the pods write. */
const BATCH_MS = 200;
const TAIL_LINES = 500;

/** Follows the logs of an App or of one of its objects. With `previous`, it reads them once. */
export async function* logs(request: PageRequest): AsyncGenerator<LogUpdate> {
  const { query, signal } = request;
  const target = await readTarget(await request.reader(), query);
  if (target === undefined) throw new HttpError(404, 'the App is gone');
  const options = {
    object: query.get('object') ?? undefined,
    container: query.get('container') ?? undefined,
    previous: query.has('previous'),
    follow: !query.has('previous'),
    allowUnmasked: query.has('unmasked'),
    tail: TAIL_LINES,
  };
  const batch = new Batch();
  let isDone = false;
  const reading = readLogs({ ...request, target, options, sink: batch }).finally(() => (isDone = true));
  // Its error is thrown below, after the last lines.
  reading.catch(() => undefined);
  for (let isLast = false; !isLast && !signal.aborted;) {
    await delay(BATCH_MS);
    isLast = isDone;
    if (batch.hasChanged) yield batch.take();
  }
  await reading;
}

/** What the page has not been sent yet. It drops the lines that the page would drop at once. */
class Batch implements LogSink {
  private waiting: LogUpdate['lines'] = [];
  private readonly notes = new Map<string, LogUpdate['notes'][number]>();
  hasChanged = false;
  private isFirst = true;

  lines: LogSink['lines'] = (label, lines) => {
    if (lines.length === 0 && !this.isFirst) return;
    for (const line of lines) this.waiting.push({ ...line, label });
    if (this.waiting.length > 2 * MAX_LINES) this.waiting = newestLines(this.waiting);
    this.hasChanged = true;
  };

  note: LogSink['note'] = (label, note) => {
    if (note === undefined) this.notes.delete(label);
    else this.notes.set(label, { ...note, label });
    this.hasChanged = true;
  };

  ready(): undefined {}

  take(): LogUpdate {
    const update = { isFirst: this.isFirst, lines: newestLines(this.waiting), notes: [...this.notes.values()] };
    [this.waiting, this.hasChanged, this.isFirst] = [[], false, false];
    return update;
  }
}
