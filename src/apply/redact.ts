import { isMap } from '../api/json.ts';
import { kindKeyOf, type KubeObject } from '../api/object.ts';
import { mapInSlices, pauses, runBlocking } from '../host/concurrency.ts';
import { MASK, withoutCredentials } from './redact/credentials.ts';
import { findInSpellings } from './redact/decodings.ts';
import { bytesOf, PIECE_LENGTH, SecretIndex, type Span } from './redact/secret-index.ts';

export { MASK };

/** How much text is searched in one step. Steps overlap, so that a secret that spans two is found. */
export const STEP_LENGTH = 32 * 1024;
const STEP_OVERLAP = 1024;

export type Redact = (text: string) => string;

/** Masks each secret in its common spellings, and the credentials in any URL. */
export function redactor(secrets: Iterable<string>): Redact {
  const texts = [...secrets];
  if (texts.length === 0) return withoutCredentials;
  const steps = SecretIndex.build(texts);
  let step = steps.next();
  while (!step.done) step = steps.next();
  const indexes = [step.value];
  return (text) => withoutCredentials(masked(text, indexes));
}

/** Indexes secrets without holding up the thread. */
export async function indexOf(secrets: readonly string[]): Promise<SecretIndex> {
  const steps = SecretIndex.build(secrets);
  for (;;) {
    const step = await runBlocking(() => steps.next());
    if (step.done) return step.value;
  }
}

/** Secrets that overlap get one mask, so that no part of either is left. */
export function masked(text: string, indexes: readonly SecretIndex[]): string {
  if (indexes.length === 0) return text;
  const bytes = bytesOf(text);
  return withMasksAt(bytes, spansIn(bytes, indexes)) ?? text;
}

/** Like `masked`, and keeps each line break, also one that is part of a secret. */
export function maskedByLine(text: string, indexes: readonly SecretIndex[]): string {
  if (indexes.length === 0) return text;
  const bytes = bytesOf(text);
  const parts = merged(spansIn(bytes, indexes)).flatMap(([start, end]) =>
    [...bytes.slice(start, end).matchAll(/[^\r\n]+/g)].map(({ index, 0: part }): Span => [
      start + index,
      start + index + part.length,
    ]),
  );
  return withMasksAt(bytes, parts) ?? text;
}

/** Like `masked` for a long text, without holding up the thread. */
export async function maskedInSteps(text: string, indexes: readonly SecretIndex[]): Promise<string> {
  const bytes = bytesOf(text);
  const spans = await mapInSlices(stepsOf(bytes), ([at, step]) =>
    merged(spansIn(step, indexes)).map(([start, end]): Span => [at + start, at + end]),
  );
  return withMasksAt(bytes, spans.flat()) ?? text;
}

/** Whether `redact` masks anything in a text of any length. */
export async function holdsSecret(text: string, redact: Redact): Promise<boolean> {
  const pause = pauses();
  for (const [, step] of stepsOf(text)) {
    if (redact(step).includes(MASK)) return true;
    await pause();
  }
  return false;
}

/** Each step of a text, after its offset. */
function* stepsOf(text: string): Generator<[number, string]> {
  for (let at = 0; at === 0 || at + STEP_OVERLAP < text.length; at += STEP_LENGTH - STEP_OVERLAP) {
    yield [at, text.slice(at, at + STEP_LENGTH)];
  }
}

function withMasksAt(bytes: string, found: readonly Span[]): string | undefined {
  const spans = merged(found);
  if (spans.length === 0) return undefined;
  const shown = spans.map(([start], index) => bytes.slice(spans[index - 1]?.[1] ?? 0, start));
  return textOf([...shown, bytes.slice(spans.at(-1)?.[1])].join(MASK));
}

/** The spellings of the secrets that occur in `data`, which are enough to mask it later. */
export async function secretsShownIn(data: unknown, secrets: readonly string[]): Promise<string[]> {
  if (secrets.length === 0) return [];
  const indexes = [await indexOf(secrets)];
  const shown = new Set<string>();
  for (const text of stepsThrough(data)) {
    await runBlocking(() => {
      const bytes = bytesOf(text);
      const spans = spansIn(bytes, indexes);
      const whole = spans.filter(([start, end]) => end - start < PIECE_LENGTH);
      for (const span of [...whole, ...merged(spans)]) shown.add(textOf(bytes.slice(...span)));
    });
  }
  return [...shown];
}

/** The keys and scalars of `data` as lines of text, `STEP_LENGTH` at a time. */
function* stepsThrough(data: unknown): Generator<string> {
  let text = '';
  for (const waiting = [data]; waiting.length > 0;) {
    const value = waiting.pop();
    if (Array.isArray(value)) for (const item of value) waiting.push(item);
    else if (isMap(value)) for (const entry of Object.entries(value)) waiting.push(...entry);
    // The parentheses keep the lines from reading as one folded line, or as one run of base64.
    else if (typeof value === 'string' || typeof value === 'number') text += `${value}\n()`;
    for (; text.length > STEP_LENGTH; text = text.slice(STEP_LENGTH - STEP_OVERLAP)) yield text.slice(0, STEP_LENGTH);
  }
  yield text;
}

function spansIn(bytes: string, indexes: readonly SecretIndex[]): Span[] {
  return findInSpellings(bytes, (decoded) => indexes.flatMap((index) => index.find(decoded)));
}

function merged(spans: readonly Span[]): Span[] {
  const result: Span[] = [];
  for (const [start, end] of spans.toSorted((a, b) => a[0] - b[0])) {
    const last = result.at(-1);
    if (last !== undefined && start <= last[1]) last[1] = Math.max(last[1], end);
    else result.push([start, end]);
  }
  return result;
}

function textOf(bytes: string): string {
  return Buffer.from(bytes, 'latin1').toString();
}

/** The values in a rendered Secret, however malformed it is. */
export function secretValuesOf(object: KubeObject): string[] {
  if (kindKeyOf(object) !== 'Secret') return [];
  const encoded = leavesOf(object.data);
  return [...leavesOf(object.stringData), ...encoded, ...encoded.map((text) => Buffer.from(text, 'base64').toString())];
}

function leavesOf(value: unknown): string[] {
  if (isMap(value) || Array.isArray(value)) return Object.values(value).flatMap(leavesOf);
  return typeof value === 'string' || typeof value === 'number' ? [String(value)] : [];
}
