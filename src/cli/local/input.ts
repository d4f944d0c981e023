import { createReadStream } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { messageOf } from '../../api/failure.ts';
import type { SourceFile } from '../../api/files.ts';
import { numberAt } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import { typedValueOf } from '../../api/typed-text.ts';
import { DEFAULT_LIMITS, describeBytes } from '../../fetch/limits.ts';
import { Output } from '../../render/manifests/output.ts';
import { readManifests } from '../../render/manifests/read.ts';
import type { Rendered } from '../../render/request.ts';
import { nestedAt, type Layer } from '../../render/values/merge.ts';
import type { ValuesFlags } from '../flags.ts';

/** Reads a file that a flag names. `-` is standard input. */
export async function readInput(path: string): Promise<SourceFile> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > DEFAULT_LIMITS.fileBytes) throw new Error(`larger than ${describeBytes(DEFAULT_LIMITS.fileBytes)}`);
      chunks.push(chunk);
    }
  } catch (error) {
    cannotRead(path, error);
  }
  return { path: path === '-' ? 'standard input' : path, bytes: Buffer.concat(chunks) };
}

export function cannotRead(path: string, error: unknown): never {
  const [, cause = messageOf(error)] = getSystemErrorMap().get(numberAt(error, 'errno') ?? 0) ?? [];
  throw new Error(`cannot read ${path}: ${cause}`);
}

/** Reads the objects in the files that flags name. */
export async function readObjects(filenames: readonly string[]): Promise<KubeObject[]> {
  const objects = await objectsIn(await Promise.all(filenames.map(readInput)));
  return objects.map(({ manifest }) => manifest);
}

export async function objectsIn(files: readonly SourceFile[]): Promise<Rendered['objects']> {
  const output = new Output();
  for (const file of readManifests(files)) output.add(file);
  return (await output.unpack()).objects;
}

/** Returns the layers in Helm's order: files, then --set, then --set-string. */
export async function overridesOf({ values = [], set = [], setString = [] }: ValuesFlags): Promise<Layer[]> {
  return [
    ...(await Promise.all(values.map(async (path) => ({ file: await readInput(path) })))),
    ...set.map((setting) => layerOf('--set', setting, typedValueOf)),
    ...setString.map((setting) => layerOf('--set-string', setting, (text) => text)),
  ];
}

function layerOf(flag: string, setting: string, read: (text: string) => unknown): Layer {
  const equals = setting.indexOf('=');
  if (equals < 1) throw new Error(`${flag} takes path=value, as in ${flag} image.tag=v2`);
  return { values: nestedAt(setting.slice(0, equals), read(setting.slice(equals + 1)), flag) };
}
