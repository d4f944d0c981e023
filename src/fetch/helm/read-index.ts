import { readFileSync } from 'node:fs';
import { FAILSAFE_SCHEMA, load } from 'js-yaml';
import { isMap, listAt, textAt, valueAt } from '../../api/json.ts';
import { attempt } from '../../host/attempt.ts';

export interface Release {
  /** Absolute, or relative to the repository. */
  url: string;
  digest: string | undefined;
}

export type IndexRow = [chart: string, version: string, release: Release];

const MAX_RELEASES = 500_000;
const ROWS_PER_BATCH = 1000;
const MAX_NAME_LENGTH = 256;
const MAX_URL_LENGTH = 2048;

/**
 * Keeps only the fields of an index.yaml that a download needs, as lists of rows in JSON, which the main thread can
 * parse one at a time. Undefined if the file is not an index.
 */
export function readIndex(file: string): string[] | undefined {
  const text = readFileSync(file, 'utf8');
  // Every scalar is read as a string, so that the version 1.10 does not become 1.1.
  const document = attempt(() => load(text, { schema: FAILSAFE_SCHEMA, json: true }));
  const entries = valueAt(document, 'entries');
  if (!isMap(entries)) return undefined;
  const batches: string[] = [];
  const rows: IndexRow[] = [];
  let count = 0;
  for (const name of Object.keys(entries)) {
    if (name.length > MAX_NAME_LENGTH) continue;
    for (const release of listAt(entries, name)) {
      // YAML aliases let a small file hold any number of releases.
      if (++count > MAX_RELEASES) return undefined;
      const [version = '', url = ''] = [textAt(release, 'version'), textAt(release, 'urls', '0')];
      if (!/^[\w.+-]{1,128}$/.test(version) || url === '' || url.length > MAX_URL_LENGTH) continue;
      const hex = /^(?:sha256:)?([0-9a-f]{64})$/.exec(textAt(release, 'digest') ?? '')?.[1];
      rows.push([name, version, { url, digest: hex && `sha256:${hex}` }]);
      if (rows.length === ROWS_PER_BATCH) batches.push(JSON.stringify(rows.splice(0)));
    }
  }
  return [...batches, JSON.stringify(rows)];
}
