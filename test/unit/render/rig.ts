import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Failure, type FailureDetails } from '../../../src/api/failure.ts';
import type { JsonMap } from '../../../src/api/json.ts';
import type { ObjectMeta } from '../../../src/api/object.ts';
import type { References } from '../../../src/api/references.ts';
import { parseAppSpec, type AppSpecInput } from '../../../src/api/spec/app.ts';
import { Fetcher } from '../../../src/fetch/fetcher.ts';
import { folderTree } from '../../../src/fetch/folder.ts';
import { pathFolders } from '../../../src/host/programs.ts';
import { Scratch } from '../../../src/host/scratch.ts';
import { Renderer, type Rendered, type RenderRequest } from '../../../src/render/renderer.ts';
import { onTestFinished } from '../../support/test-end.ts';

export type Files = Record<string, string>;

export interface Setting extends Partial<AppSpecInput> {
  metadata?: Partial<ObjectMeta>;
  /** Data by `Kind/name`. */
  referenced?: Record<string, Files>;
  version?: string;
  facts?: RenderRequest['cluster'];
  release?: RenderRequest['release'];
  signal?: AbortSignal;
}

/** Four lines that make the rest of a file an object. */
export const HEAD = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n';

// These serve all the files that one worker of Vitest runs, and end with it.
const { dir: cacheDir } = new Scratch('render-test');
export const settings = { toolFolders: pathFolders(process.env), cacheDir };
export const renderer = new Renderer(settings);
const fetcher = new Fetcher({ cacheDir });

export function configMap(name: string): string {
  return `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;
}

export async function requestFor(files: Files, setting: Setting = {}): Promise<RenderRequest> {
  const {
    metadata,
    referenced = {},
    version = '1',
    facts,
    release,
    signal = new AbortController().signal,
    ...rest
  } = setting;
  const spec = parseAppSpec({ serviceAccountName: 'deployer', fetch: [{ inline: { paths: files } }], ...rest });
  const references: References = (kind, name) => {
    const entries = Object.entries(referenced[`${kind}/${name}`] ?? {});
    return { data: new Map(entries.map(([key, text]) => [key, Buffer.from(text)])), version };
  };
  const sources = await fetcher.fetch({ namespace: 'team', sources: spec.fetch, references, signal });
  const app = { metadata: { name: 'shop', namespace: 'team', ...metadata }, spec };
  const download: RenderRequest['download'] = (source, where) =>
    fetcher.fetchOne({ source, where, references, signal });
  return { app, sources, references, cluster: facts, release, download, signal };
}

/** Like `requestFor`, but from a folder, so that files may be binary. */
export async function requestForFolder(
  files: Record<string, string | Uint8Array>,
  setting?: Setting,
): Promise<RenderRequest> {
  const sources = [{ revision: '', tree: folderTree(await folderWith(files)), root: '', mount: '' }];
  return { ...(await requestFor({}, setting)), sources };
}

export async function render(files: Files, setting?: Setting): Promise<Rendered> {
  return renderer.render(await requestFor(files, setting));
}

export async function namesOf(files: Files, setting?: Setting): Promise<string[]> {
  return (await render(files, setting)).objects.map(({ manifest }) => manifest.metadata.name);
}

/** Renders `out: TEMPLATE` as line 5 of a.njk, and returns the value of `out`. */
export async function outcomeOf(template: string, values: JsonMap = {}, files: Files = {}): Promise<unknown> {
  const { objects } = await render({ 'a.njk': `${HEAD}out: ${template}\n`, ...files }, { values });
  return objects[0]?.manifest.out;
}

export async function failureOf(work: Promise<unknown>): Promise<FailureDetails & { message: string }> {
  const result = await work.catch((error: unknown) => error);
  if (result instanceof Failure) return { ...result.details, message: result.message };
  throw new Error(`expected a Failure, but got ${JSON.stringify(result)}`, { cause: result });
}

/** A temporary folder that is removed when the test ends. */
export async function folderWith(files: Record<string, string | Uint8Array>): Promise<string> {
  const dir = await mkdtemp(join(tmpdir(), 'towline-render-test-'));
  onTestFinished(() => rm(dir, { recursive: true, force: true }));
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(dir, path)), { recursive: true });
    await writeFile(join(dir, path), content);
  }
  return dir;
}
