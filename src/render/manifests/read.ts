import { isMap } from '../../api/json.ts';
import { parseYamlDocuments } from '../../api/yaml.ts';
import { textOf, type SourceFile } from '../source-file.ts';
import { looksLikeObject } from './objects.ts';
import { Output, type FileOutput } from './output.ts';

export interface GeneratedOptions {
  /** Objects may sit within lists and maps. */
  nested?: boolean;
  /** Of two equal keys below the top level, the later wins. */
  laterKeyWins?: boolean;
}

export function readManifests(files: readonly SourceFile[], onFile?: (path: string) => void): FileOutput[] {
  const output = new Output();
  for (const file of files) {
    onFile?.(file.path);
    const parsed = parseYamlDocuments(textOf(file), file.path);
    const documents = parsed.map(({ value, line }) => ({ value, origin: `${file.path}:${line}` }));
    output.addDocuments(file.path, documents);
  }
  return output.files;
}

/** Reads a tool's output. Every document must be an object, and line numbers refer to the output. */
export function readGenerated(files: readonly SourceFile[], { nested, laterKeyWins }: GeneratedOptions): FileOutput[] {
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
