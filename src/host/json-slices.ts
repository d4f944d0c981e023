// JSON of many megabytes, such as a whole render or a list from the API server, without blocking the event loop.
import { createHash, randomUUID } from 'node:crypto';
import { canonicalJson, isMap, type JsonMap } from '../api/json.ts';
import { forEachInSlices, mapInSlices } from './concurrency.ts';

const BATCH_BYTES = 256 * 1024;
const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_MAP, CLOSE_MAP] = Buffer.from('"\\,[]{}');

/** The same as `digestOf`, for a list that is long or holds long lists. */
export async function digestInSlices(list: readonly unknown[]): Promise<string> {
  const hash = createHash('sha256');
  await forEachInSlices(piecesOf(list, canonicalJson), (piece) => hash.update(piece));
  return hash.digest('hex').slice(0, 32);
}

/** The same as `JSON.stringify` in UTF-8, for a map that holds long lists. */
export async function stringifyInSlices(map: object): Promise<Buffer> {
  function* pieces(): Generator<string> {
    yield '{';
    for (const [index, [key, value]] of Object.entries(map)
      .filter(([, value]) => value !== undefined)
      .entries()) {
      yield `${index > 0 ? ',' : ''}${JSON.stringify(key)}:`;
      yield* piecesOf(value, JSON.stringify);
    }
    yield '}';
  }
  return Buffer.concat(await mapInSlices(pieces(), (piece) => Buffer.from(piece)));
}

/** The same as `JSON.parse`, for a map that holds long lists. */
export async function parseInSlices(bytes: Buffer): Promise<unknown> {
  if (bytes.length <= BATCH_BYTES) return JSON.parse(bytes.toString());
  // Each batch of items is parsed on its own, and a mark stands for it in the rest of the text.
  const batches = new Map<unknown, unknown[]>();
  let [rest, copied] = ['', 0];
  await forEachInSlices(batchesIn(bytes), (batch) => {
    if (batch === undefined) return;
    const mark = randomUUID();
    batches.set(mark, JSON.parse(`[${bytes.toString('utf8', batch.start, batch.end)}]`) as unknown[]);
    rest += `${bytes.toString('utf8', copied, batch.start)}"${mark}"`;
    copied = batch.end;
  });
  const top: unknown = JSON.parse(rest + bytes.toString('utf8', copied));
  for (const list of isMap(top) || Array.isArray(top) ? Object.values(top as JsonMap) : []) {
    if (!Array.isArray(list) || !batches.has(list[0])) continue;
    await forEachInSlices(list.splice(0), (item) => {
      for (const inner of batches.get(item) ?? [item]) list.push(inner);
    });
  }
  return top;
}

function* piecesOf(value: unknown, stringify: (value: unknown) => string): Generator<string> {
  if (!Array.isArray(value)) return yield stringify(value ?? null);
  yield '[';
  for (const [index, item] of value.entries()) {
    if (index > 0) yield ',';
    yield* piecesOf(item, stringify);
  }
  yield ']';
}

/** Finds runs of whole items in the lists just below the top level. Yields undefined now and then, as a place to pause. */
function* batchesIn(bytes: Buffer): Generator<{ start: number; end: number } | undefined> {
  let depth = 0;
  let start: number | undefined;
  let inString = false;
  for (let at = 0; at < bytes.length; yield undefined) {
    for (const end = Math.min(at + BATCH_BYTES, bytes.length); at < end; at++) {
      const byte = bytes[at];
      if (inString) {
        if (byte === BACKSLASH) at++;
        else if (byte === QUOTE) inString = false;
      } else if (byte === QUOTE) {
        inString = true;
      } else if (byte === OPEN_LIST || byte === OPEN_MAP) {
        if (++depth === 2) start = byte === OPEN_LIST ? at + 1 : undefined;
      } else if (byte === CLOSE_LIST || byte === CLOSE_MAP) {
        depth--;
      } else if (byte === COMMA && depth === 2 && start !== undefined && at - start > BATCH_BYTES) {
        yield { start, end: at };
        start = at + 1;
      }
    }
  }
}
