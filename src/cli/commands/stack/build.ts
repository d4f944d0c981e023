import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { isInstanceOf, type Definition } from '../../../api/definition.ts';
import { messageOf } from '../../../api/failure.ts';
import { textAt } from '../../../api/json.ts';
import { checkDefinition } from '../../../controllers/definitions/acceptance.ts';
import { sha256Of } from '../../../fetch/image/manifest.ts';
import { packFiles } from '../../../render/pack.ts';
import { isManifestName } from '../../../render/paths.ts';
import { Workspace } from '../../../render/workspace.ts';
import { oneLine } from '../../terminal.ts';
import { LocalStack, objectsOf, renderSubject } from './local.ts';

const OWN_ARCHIVE = '.towline/stack.tgz';

export async function runBuild(dir: string, outputFile: string | undefined): Promise<void> {
  const archive = await archiveOf(dir);
  const path = outputFile ?? join(dir, OWN_ARCHIVE);
  await mkdir(dirname(path), { recursive: true });
  if (outputFile === undefined) await rm(path, { force: true });
  await writeFile(path, archive, { flag: 'wx' }).catch(async (error: unknown) => {
    if (textAt(error, 'code') !== 'EEXIST') throw error;
    if (!(await readFile(path)).equals(archive)) throw new Error(`${path} exists. Remove it, or name another file`);
  });
  console.log(oneLine(`${path} ${sha256Of(archive)}`));
}

export async function archiveOf(dir: string): Promise<Uint8Array> {
  return packFiles(await checkedFiles(dir), 9);
}

/** The files of a stack whose definitions are valid and whose examples render. */
export async function checkedFiles(dir: string): Promise<Map<string, Uint8Array>> {
  const stack = await LocalStack.open(dir);
  const source = { revision: '', tree: stack.tree, root: '', mount: '' };
  const workspace = await Workspace.open([source], new AbortController().signal);
  const files = await workspace.readFolder({ source, path: '' });
  const definitions = await stack.definitions();
  for (const { metadata, spec } of definitions) await naming(metadata.name, async () => checkDefinition(spec));
  await renderExamples(stack, definitions, files);
  return files;
}

async function renderExamples(
  stack: LocalStack,
  definitions: readonly Definition[],
  files: ReadonlyMap<string, Uint8Array>,
): Promise<void> {
  const examples = [...files].filter(([path]) => path.startsWith('examples/') && isManifestName(path));
  const { objects } = await objectsOf(examples.map(([path, bytes]) => ({ path, bytes })));
  for (const definition of definitions) {
    const { name } = definition.metadata;
    const instances = objects.filter(({ manifest }) => isInstanceOf(definition, manifest));
    if (instances.length === 0) console.error(`${name}: not rendered, since examples/ has no instance of it`);
    for (const { manifest, origin } of instances) {
      const count = await naming(origin, async () => {
        const rendered = await renderSubject(stack.instance([definition], [manifest]));
        if (rendered.objects.length === 0) throw new Error('this instance gives no objects');
        return rendered.objects.length;
      });
      console.error(oneLine(`${name}: ${origin} gives ${count} ${count === 1 ? 'object' : 'objects'}`));
    }
  }
}

function naming<T>(where: string, work: () => Promise<T>): Promise<T> {
  return work().catch((error: unknown) => Promise.reject(new Error(`${where}: ${messageOf(error)}`)));
}
