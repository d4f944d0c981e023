import { join } from 'node:path';
import { isInstanceOf, type Definition } from '../../api/definition.ts';
import { messageOf } from '../../api/failure.ts';
import type { SourceSpec } from '../../api/spec/sources.ts';
import { checkDefinition } from '../../controllers/definitions/acceptance.ts';
import { packFiles } from '../../render/pack.ts';
import { isManifestName } from '../../render/paths.ts';
import { textOf } from '../../render/source-file.ts';
import { MAX_REVISION_LENGTH } from '../../render/stack/step.ts';
import { Workspace } from '../../render/workspace.ts';
import { oneLine } from '../output/terminal.ts';
import { objectsIn } from './read-objects.ts';
import { LocalStack, renderLocalApp } from './stack.ts';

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
  const stack = await LocalStack.open(dir);
  const { source } = stack;
  const workspace = await Workspace.open([source], new AbortController().signal);
  const files = await workspace.readFolder({ source, path: '' });
  const definitions = await stack.definitions();
  for (const { metadata, spec } of definitions) await withErrorPrefix(metadata.name, async () => checkDefinition(spec));
  await renderExamples(stack, definitions, files);
  return files;
}

async function renderExamples(
  stack: LocalStack,
  definitions: readonly Definition[],
  files: ReadonlyMap<string, Uint8Array>,
): Promise<void> {
  const examples = [...files].filter(([path]) => path.startsWith('examples/') && isManifestName(path));
  const objects = await objectsIn(examples.map(([path, bytes]) => ({ path, bytes })));
  for (const definition of definitions) {
    const { name } = definition.metadata;
    const instances = objects.filter(({ manifest }) => isInstanceOf(definition, manifest));
    if (instances.length === 0) console.error(`${name}: not rendered, since examples/ has no instance of it`);
    for (const { manifest, origin } of instances) {
      const count = await withErrorPrefix(origin, async () => {
        const rendered = await renderLocalApp(stack.instance([definition], [manifest]));
        if (rendered.objects.length === 0) throw new Error('this instance gives no objects');
        return rendered.objects.length;
      });
      console.error(oneLine(`${name}: ${origin} gives ${count} ${count === 1 ? 'object' : 'objects'}`));
    }
  }
}

function withErrorPrefix<T>(where: string, work: () => Promise<T>): Promise<T> {
  return work().catch((error: unknown) => Promise.reject(new Error(`${where}: ${messageOf(error)}`)));
}
