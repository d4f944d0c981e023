import { readFileSync } from 'node:fs';
import { FAILSAFE_SCHEMA, load } from 'js-yaml';
import { isMap, listAt, textAt, valueAt } from '../../api/json.ts';
import { attempt } from '../../host/attempt.ts';

export interface Release {
  /** Absolute, or relative to the repository. */
  url: string;
  digest: string | undefined;
}

/** By chart, then by version. */
export type ChartIndex = Map<string, Map<string, Release>>;

const MAX_RELEASES = 500_000;
const MAX_URL_LENGTH = 2048;

/** Keeps only the fields of an index.yaml that a download needs. Undefined if the file is not an index. */
export function readIndex(file: string): ChartIndex | undefined {
  const text = readFileSync(file, 'utf8');
  // Every scalar is read as a string, so that the version 1.10 does not become 1.1.
  const document = attempt(() => load(text, { schema: FAILSAFE_SCHEMA, json: true }));
  const entries = valueAt(document, 'entries');
  if (!isMap(entries)) return undefined;
  const index: ChartIndex = new Map();
  let count = 0;
  for (const name of Object.keys(entries)) {
    const releases = new Map<string, Release>();
    for (const release of listAt(entries, name)) {
      // YAML aliases let a small file hold any number of releases.
      if (++count > MAX_RELEASES) return undefined;
      const [version = '', url = ''] = [textAt(release, 'version'), textAt(release, 'urls', '0')];
      if (!/^[\w.+-]{1,128}$/.test(version) || url === '' || url.length > MAX_URL_LENGTH) continue;
      const hex = /^(?:sha256:)?([0-9a-f]{64})$/.exec(textAt(release, 'digest') ?? '')?.[1];
      if (!releases.has(version)) releases.set(version, { url, digest: hex && `sha256:${hex}` });
    }
    index.set(name, releases);
  }
  return index;
}
