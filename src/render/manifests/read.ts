import type { Schema } from 'js-yaml';
import type { SourceFile } from '../../api/files.ts';
import { isMap } from '../../api/json.ts';
import { parseYamlDocuments, refuseLookalikes } from '../../api/yaml.ts';
import { textOf } from '../source-file.ts';
import { isMeantAsObject, looksLikeObject } from './objects.ts';
import { Output, type FileOutput } from './output.ts';

const MAX_MAIN_THREAD_BYTES = 64 * 1024;
/** Helm reads these as it reads values. */
const CHART_SETTINGS = /(^|\/)(Chart|requirements)\.(yaml|lock)$/;
/** A line that is no comment, no directive and no bare start or end of a document. */
const CONTENT = /^(?!%|(?:---|\.\.\.)[ \t]*(?:#|$))[^\S\n\r\u2028\u2029]*[^\s#]/m;

export interface ParseTask {
  files: SourceFile[];
  /** In the output of a tool, objects may sit within lists and maps. */
  nested?: boolean;
  /** In the output of a tool, the later of two equal keys below the top level wins. */
  laterKeyWins?: boolean;
}

/** The tasks that only parse. Each runs on the main thread if `isQuickToParse`, and otherwise in a worker. */
export const PARSERS = {
  manifests: ({ files }: ParseTask, onFile?: (path: string) => void) => readManifests(files, onFile),
  generated: readGenerated,
  lookalikes: ({ files }: ParseTask) =>
    files.forEach(({ path, bytes }) => refuseLookalikes(Buffer.from(bytes).toString(), path)),
  documents: ({ files }: ParseTask) =>
    files.flatMap((file) =>
      parseYamlDocuments(textOf(file), file.path, { laterKeyWins: CHART_SETTINGS.test(file.path) }),
    ),
};

/** Only YAML aliases can make a small file slow. */
export function isQuickToParse(files: readonly SourceFile[]): boolean {
  const mayHaveAlias = ({ bytes }: SourceFile): boolean =>
    bytes.includes('&'.charCodeAt(0)) && bytes.includes('*'.charCodeAt(0));
  const size = files.reduce((sum, { bytes }) => sum + bytes.length, 0);
  return size <= MAX_MAIN_THREAD_BYTES && !files.some(mayHaveAlias);
}

export function readManifests(
  files: readonly SourceFile[],
  onFile?: (path: string) => void,
  schema?: Schema,
): FileOutput[] {
  const output = new Output();
  for (const file of files) {
    onFile?.(file.path);
    const text = textOf(file);
    const parsed = parseYamlDocuments(text, file.path, { isUsed: isMeantAsObject, schema });
    const documents = parsed.map(({ value, line }) => ({ value, origin: `${file.path}:${line}` }));
    if (CONTENT.test(text) || documents.length > 0) output.addDocuments(file.path, documents);
    else output.add({ path: file.path });
  }
  return output.files;
}

/** Reads a tool's output. Every document must be an object, and line numbers refer to the output. */
function readGenerated({ files, nested, laterKeyWins }: ParseTask): FileOutput[] {
  const output = new Output();
  for (const file of files) {
    const locate = (line: number): string => `${file.path} (line ${line} of its output)`;
    const values = parseYamlDocuments(textOf(file), file.path, { locate, laterKeyWins }).map(({ value }) => value);
    const documents = (nested ? values.flatMap(unnested) : values).map((value) => ({ value, origin: file.path }));
    output.addObjects(file.path, documents);
  }
  return output.files;
}

function unnested(value: unknown): unknown[] {
  if (Array.isArray(value)) return value.flatMap(unnested);
  return isMap(value) && !looksLikeObject(value) ? Object.values(value).flatMap(unnested) : [value];
}
