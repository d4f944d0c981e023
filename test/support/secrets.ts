import { gunzipSync } from 'node:zlib';
import type { App } from '../../src/api/app.ts';
import { textAt } from '../../src/api/json.ts';
import { ANNOTATION, annotationOf } from '../../src/api/marks.ts';
import { storedRenders } from './steering.ts';
import type { Tenant } from './tenant.ts';

/** All that a reader of Secrets learns from the stored renders and delete hooks, with base64 decoded once. */
export async function storedTextOf(tenant: Tenant): Promise<string> {
  const texts = (await storedRenders(tenant)).map((stored) =>
    gunzipSync(Buffer.from(textAt(stored, 'data', 'objects.json.gz') ?? '', 'base64')).toString(),
  );
  const words = texts.flatMap((text) => text.match(/[\w+/]{8,}/g) ?? []);
  return [...texts, ...words.map((word) => Buffer.from(word, 'base64').toString())].join('\n');
}

/** The unkeyed digests in an App's annotations and status, but for those of stored renders, which are salted. */
export function digestsIn(app: App): string[] {
  const record = annotationOf(app, ANNOTATION.record)?.replace(/"render":\{.*?\}/g, '');
  const text = JSON.stringify([record, annotationOf(app, ANNOTATION.approve), app.status]);
  return text.match(/\b[0-9a-f]{32}\b/g) ?? [];
}
