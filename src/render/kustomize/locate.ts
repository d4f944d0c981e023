import type { JsonMap } from '../../api/json.ts';
import type { StepContext } from '../engine.ts';
import { invalid } from '../errors.ts';
import { kindAt, displayPath, childOf, type Location, KUSTOMIZATION_FILES } from '../paths.ts';
import { parseConfig } from '../tools/inputs.ts';
import { fieldsOf } from './fields.ts';
import { downloadBase, downloadFile, isRemote } from './remote.ts';

/** The kustomization in which a reference appears. */
export interface Referrer {
  folder: Location;
  where: string;
}

export interface Kustomization extends Referrer {
  content: JsonMap;
}

/** Whether an entry is inline YAML instead of a path. */
export function isInline(entry: string): boolean {
  return /\n|^\s*\{/.test(entry);
}

export async function locate(
  context: StepContext,
  reference: string,
  { folder, where }: Referrer,
  wanted: 'file' | 'any',
): Promise<{ location: Location; kind: 'file' | 'folder' }> {
  let location: Location;
  if (wanted === 'any' && isRemote(reference)) location = await downloadBase(context, reference, where);
  else if (/^https?:\/\//i.test(reference)) location = await downloadFile(context, reference, where);
  else location = context.workspace.resolve(folder, reference, where);
  const kind = await kindAt(location);
  if (kind === 'file' || (kind === 'folder' && wanted === 'any')) return { location, kind };
  throw invalid('FileNotFound', where, `there is no ${wanted === 'any' ? 'file or folder' : 'file'} ${reference}`);
}

export function namespaceOf({ content, where }: Kustomization): string | undefined {
  const { value } = fieldsOf(content, where).findLast(({ name }) => name === 'namespace') ?? {};
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export async function kustomizationFilesIn(folder: Location): Promise<Location[]> {
  const candidates = KUSTOMIZATION_FILES.map((name) => childOf(folder, name));
  const kinds = await Promise.all(candidates.map(kindAt));
  return candidates.filter((_, index) => kinds[index] === 'file');
}

export async function readKustomization(
  context: StepContext,
  folder: Location,
  namedIn: string,
): Promise<Kustomization> {
  const [file, ...others] = await kustomizationFilesIn(folder);
  if (file === undefined || others.length > 0) {
    const cause = `${displayPath(folder) || 'the root'} has ${file ? 'more than one' : 'no'} kustomization file`;
    throw invalid('InvalidKustomization', namedIn, cause);
  }
  const [content = {}] = await parseConfig(context, await context.workspace.readAt(file));
  return { folder, where: displayPath(file), content };
}
