import { isUtf8 } from 'node:buffer';
import { Failure } from '../../api/failure.ts';
import { isMap } from '../../api/json.ts';
import { parseYamlDocuments } from '../../api/yaml.ts';
import { runBlocking } from '../../host/concurrency.ts';
import { packagePath } from '../../host/package.ts';
import { WorkerThread } from '../../host/worker-thread.ts';
import { MIB, WORKER_HEAP_BYTES } from '../limits.ts';
import type { HANDLERS } from './secret-texts-worker.ts';

/** Parsing this much YAML takes a few milliseconds, unless aliases multiply it. */
const MAX_QUICK_BYTES = 16 * 1024;
const ALIAS = /(?<=[:,[{-]\s{0,8})\*\w/;

const worker = new WorkerThread<typeof HANDLERS>({
  script: packagePath('dist/render/values/secret-texts-worker.js'),
  idleMs: 500,
  resourceLimits: { maxOldGenerationSizeMb: WORKER_HEAP_BYTES / MIB, maxYoungGenerationSizeMb: 4 },
});

/** Like `secretTextsOf`, and parses a large Secret off the main thread. */
export function readSecretTexts(data: ReadonlyMap<string, Buffer>): Promise<string[]> {
  const values = [...data.values()];
  const isSmall = values.reduce((size, { length }) => size + length, 0) <= MAX_QUICK_BYTES;
  const isQuick = isSmall && !values.some((bytes) => ALIAS.test(bytes.toString()));
  return isQuick ? runBlocking(() => secretTextsOf(data)) : worker.call('read', data);
}

/** The texts of a Secret to redact: each value and, if the value is a YAML document, its scalars. */
export function secretTextsOf(data: ReadonlyMap<string, Uint8Array>): string[] {
  const texts = [...data.values()].flatMap((value) => {
    const bytes = Buffer.from(value);
    const text = bytes.toString();
    // Text cannot hold binary data, which shows as base64 if at all.
    return [
      text,
      ...(isUtf8(bytes) ? documentsIn(text).map(withoutKind).flatMap(leavesOf) : [bytes.toString('base64')]),
    ];
  });
  return [...new Set(texts.flatMap((text) => [text, text.trim()]))].filter((text) => text.trim() !== '');
}

function documentsIn(text: string): unknown[] {
  try {
    return parseYamlDocuments(text, '', { laterKeyWins: true, isUsed: () => false }).flatMap(({ value }) =>
      typeof value === 'object' ? [value] : [],
    );
  } catch (error) {
    if (error instanceof Failure) return [];
    throw error;
  }
}

/** Masking the kind of a manifest would garble every message about an object of that kind. */
function withoutKind(document: unknown): unknown {
  const isManifest = isMap(document) && 'apiVersion' in document && 'kind' in document;
  return isManifest ? { ...document, apiVersion: undefined, kind: undefined } : document;
}

/** Booleans are left out: hiding every "true" would garble messages and keep nothing secret. */
export function leavesOf(value: unknown): string[] {
  if (typeof value === 'string' || typeof value === 'number') return [String(value)];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(leavesOf) : [];
}
