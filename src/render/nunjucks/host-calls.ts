import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { Failure } from '../../api/failure.ts';
import type { SourceFile } from '../../api/files.ts';
import { parseYamlDocuments, toYaml } from '../../api/yaml.ts';
import { below, cleanPath, joinPath } from '../paths.ts';
import { textOf } from '../source-file.ts';
import { compileTemplate } from './compiler.ts';
import type { Site } from './errors.ts';
import type { HostCalls } from './guest/contract.ts';
import { slug } from './slug.ts';

interface TemplateFiles {
  /** The folder at which each source is mounted. */
  roots: readonly string[];
  find: (path: string) => SourceFile | undefined;
}

/** A Failure from a host call keeps its own location. Any other error is reported at the current expression. */
export function hostCalls(files: TemplateFiles, sites: Site[]): HostCalls {
  return {
    findTemplate: (name, from, optional) => lookUp(files, name, from)?.path ?? (optional ? null : notFound(name)),
    compile(path) {
      if (path === null) return compileTemplate({ path: '', text: '' }, sites);
      return compileTemplate({ path, text: textOf(lookUp(files, `/${path}`, '') ?? notFound(path)) }, sites);
    },
    readFile: (name, site) => textOf(lookUp(files, name, sites[site]?.source.path ?? '') ?? notFound(name)),
    toYaml: (json) => toYaml(JSON.parse(json)).replace(/\n$/, ''),
    fromYaml,
    sha256: (text) => createHash('sha256').update(text).digest('hex'),
    slug,
    b64encode: (text) => Buffer.from(text).toString('base64'),
    b64decode(text) {
      const bytes = Buffer.from(text, 'base64');
      if (/[^\w\s+/=-]/.test(text) || !isUtf8(bytes)) throw new Error('b64decode needs base64 of UTF-8 text');
      return bytes.toString();
    },
  };
}

/** Looks next to the template `from`, then at its source's root, then at the top. A leading / means the top. */
function lookUp({ roots, find }: TemplateFiles, name: string, from: string): SourceFile | undefined {
  const ownRoots = roots.filter((root) => below(root, from) !== undefined);
  const beside = posix.dirname(from);
  const folders = name.startsWith('/') ? ['.'] : /^\.\.?\//.test(name) ? [beside] : [beside, ...ownRoots, ''];
  for (const folder of folders) {
    const path = cleanPath(joinPath(folder, name));
    if (path === undefined) throw new Error(`${name} is outside the source`);
    const file = find(path);
    if (file !== undefined) return file;
  }
  return undefined;
}

function notFound(name: string): never {
  throw new Error(`there is no file ${name}`);
}

function fromYaml(text: string): unknown {
  try {
    const [first, second] = parseYamlDocuments(text, '', { laterKeyWins: true });
    if (second === undefined) return first?.value;
  } catch (error) {
    throw error instanceof Failure ? new Error(`the text to parse is ${error.details.cause}`) : error;
  }
  throw new Error('the text to parse holds more than one document');
}
