import type { SourceFile } from '../../api/files.ts';
import { invalid } from '../errors.ts';
import { textOf } from '../source-file.ts';

const REFERENCES = ['$ref', '$dynamicRef', '$recursiveRef'];
/** The dialects that helm has built in. */
const DIALECT = /^https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/(2019-09|2020-12)\/)?schema#?$/;

/** Removes references to URLs and files, which helm would follow. Those parts of the schema then accept any value. */
export function withoutExternalRefs(file: SourceFile): Uint8Array {
  const text = textOf(file);
  if (text.trim() === '') return file.bytes;
  const keep = (key: string, value: unknown): unknown => {
    if (typeof value !== 'string') return value;
    if (key === '$schema') return DIALECT.test(value) ? value : undefined;
    return REFERENCES.includes(key) && !value.startsWith('#') ? undefined : value;
  };
  try {
    return Buffer.from(JSON.stringify(JSON.parse(text), keep));
  } catch {
    throw invalid('InvalidSchema', file.path, 'is not JSON');
  }
}
