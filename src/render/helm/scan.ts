import { countNewlines } from '../../api/yaml/split.ts';
import { stubRandomFunctions } from './random.ts';
import { readsRelease } from './release.ts';

/** A capitalized word at the start of a string, of a YAML value or of a path segment. */
const KIND_NAME = /(?<=[/"'`[]|[:,-] )[A-Z][A-Za-z0-9]{1,62}\b/g;
export const MAX_KIND_NAMES = 10_000;

/** What the template actions in one file of a chart use. */
export interface Scan {
  readsRelease: boolean;
  /** The words that could name a kind. */
  kindNames: Set<string>;
  /** The file with stubs for the random functions, if it calls any. */
  stubbed: Uint8Array | undefined;
}

export function scanFile(bytes: Uint8Array): Scan {
  const text = Buffer.from(bytes).toString('latin1');
  const kindNames = new Set<string>();
  for (const [word] of text.matchAll(KIND_NAME)) if (kindNames.size < MAX_KIND_NAMES) kindNames.add(word);
  const stubbed = stubRandomFunctions(text);
  return {
    readsRelease: readsRelease(text),
    kindNames,
    stubbed: stubbed === text ? undefined : Buffer.from(stubbed, 'latin1'),
  };
}

const CLUSTER_QUESTION = /\blookup +["`$.(]|\.Capabilities\.APIVersions/g;
const MAX_QUESTIONS = 100;

/** The first lines of a template that call `lookup` or ask for the cluster's APIs. */
export function linesAskingCluster(bytes: Uint8Array): number[] {
  const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1');
  const lines: number[] = [];
  let counted = 0;
  for (const { index } of text.matchAll(CLUSTER_QUESTION)) {
    if (lines.push((lines.at(-1) ?? 1) + countNewlines(text.slice(counted, index))) === MAX_QUESTIONS) break;
    counted = index;
  }
  return lines;
}
