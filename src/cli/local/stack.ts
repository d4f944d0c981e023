import { join } from 'node:path';
import { isInstanceOf, type Definition } from '../../api/definition.ts';
import { messageOf } from '../../api/failure.ts';
import type { FetchedSource, FileTree } from '../../api/files.ts';
import type { KubeObject } from '../../api/object.ts';
import { parseAppSpec } from '../../api/spec/app.ts';
import type { SourceSpec } from '../../api/spec/sources.ts';
import { checkDefinition } from '../../controllers/definitions/acceptance.ts';
import { packFiles } from '../../render/pack.ts';
import { isManifestName, joinPath, STACK_FILE } from '../../render/paths.ts';
import type { Rendered } from '../../render/renderer.ts';
import { textOf } from '../../render/source-file.ts';
import { MAX_REVISION_LENGTH } from '../../render/stack/step.ts';
import { Workspace } from '../../render/workspace.ts';
import { oneLine } from '../output/terminal.ts';
import { appFromFolder, type LocalApp } from './app.ts';
import { objectsIn, readObjects } from './input.ts';
import { appOfInstanceAmong } from './instance.ts';
import { withLocalRenderer } from './renderer.ts';
import { folderSource } from './sources.ts';

/** Dot files are left out of a stack, because they may be an editor's or contain a password. */
const LEFT_OUT = /(^|\/)\.(?!helmignore$)/;

/** Opens a stack on disk as it will be once it is packed, and renders its definitions. */
async function openStack(dir: string): Promise<{ source: FetchedSource; base: LocalApp; definitions: Definition[] }> {
  const { tree, root } = await folderSource(dir);
  if ((await tree.kindOf(joinPath(root, STACK_FILE))) !== 'file') {
    throw new Error(`${dir} has no ${STACK_FILE}. Start a stack with towline stack init`);
  }
  const files: FileTree = {
    kindOf: async (path) => (LEFT_OUT.test(path) ? undefined : tree.kindOf(joinPath(root, path))),
    list: async (path) => (await tree.list(joinPath(root, path))).filter((name) => !LEFT_OUT.test(name)),
    read: (path) => tree.read(joinPath(root, path)),
    digest: (path) => tree.digest(joinPath(root, path)),
  };
  const source = { revision: '', tree: files, root: '', mount: '' };
  const base = { ...(await appFromFolder(dir)), fetch: async () => [source] };
  const { objects } = await renderLocalApp({
    ...base,
    spec: parseAppSpec({ ...base.spec, template: [{ stack: {} }] }),
  });
  return { source, base, definitions: objects.map(({ manifest }) => manifest as Definition) };
}

/** The App that the agent would write for the one instance among `objects`, with the files of `base` as its source. */
function instanceApp(base: LocalApp, objects: readonly KubeObject[], namespace?: string): LocalApp {
  const { metadata, spec } = appOfInstanceAmong(objects, namespace);
  return { ...base, metadata, spec: parseAppSpec(spec) };
}

/** For `towline render DIR -f instance.yaml`. */
export async function appFromInstance(dir: string, files: readonly string[], namespace?: string): Promise<LocalApp> {
  const { base, definitions } = await openStack(dir);
  return instanceApp(base, [...definitions, ...(await readObjects(files))], namespace);
}

function renderLocalApp(app: LocalApp): Promise<Rendered> {
  const { metadata, spec } = app;
  return withLocalRenderer(app, async (renderer) =>
    renderer.render({ app: { metadata, spec }, sources: await app.fetch(renderer.downloader) }),
  );
}

/** Packs a local stack as an App's inline source. */
export async function inlineStackSource(dir: string): Promise<SourceSpec> {
  const files = [...(await checkedFiles(dir))];
  const size = files.reduce((sum, [, bytes]) => sum + bytes.length, 0);
  const packed = files.find(([path]) => path.endsWith('.tgz'))?.[0];
  if (packed !== undefined || size > MAX_REVISION_LENGTH) {
    const cause =
      packed === undefined ? `takes over ${MAX_REVISION_LENGTH / 1024} KiB` : `contains the archive ${packed}`;
    throw new Error(`${dir} ${cause}, so it cannot be written into an App. Use towline stack publish, or git`);
  }
  const paths = files.map(([path, bytes]) => [path, textOf({ path: join(dir, path), bytes })] as const);
  return { inline: { paths: Object.fromEntries(paths) } };
}

export async function archiveOf(dir: string): Promise<Uint8Array> {
  return packFiles(await checkedFiles(dir), 9);
}

/** Returns a stack's files, after checking that its definitions are valid and its examples render. */
async function checkedFiles(dir: string): Promise<Map<string, Uint8Array>> {
  const { source, base, definitions } = await openStack(dir);
  const workspace = await Workspace.open([source], new AbortController().signal);
  const files = await workspace.readFolder({ source, path: '' });
  for (const { metadata, spec } of definitions) await withErrorPrefix(metadata.name, async () => checkDefinition(spec));
  const examples = [...files].filter(([path]) => path.startsWith('examples/') && isManifestName(path));
  const objects = await objectsIn(examples.map(([path, bytes]) => ({ path, bytes })));
  for (const definition of definitions) {
    const { name } = definition.metadata;
    const instances = objects.filter(({ manifest }) => isInstanceOf(definition, manifest));
    if (instances.length === 0) console.error(`${name}: not rendered, since examples/ has no instance of it`);
    for (const { manifest, origin } of instances) {
      const count = await withErrorPrefix(origin, async () => {
        const rendered = await renderLocalApp(instanceApp(base, [definition, manifest]));
        if (rendered.objects.length === 0) throw new Error('this instance gives no objects');
        return rendered.objects.length;
      });
      console.error(oneLine(`${name}: ${origin} gives ${count} ${count === 1 ? 'object' : 'objects'}`));
    }
  }
  return files;
}

function withErrorPrefix<T>(where: string, work: () => Promise<T>): Promise<T> {
  return work().catch((error: unknown) => Promise.reject(new Error(`${where}: ${messageOf(error)}`)));
}
