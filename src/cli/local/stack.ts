import type { Definition } from '../../api/definition.ts';
import type { FetchedSource, FileTree } from '../../api/files.ts';
import type { KubeObject } from '../../api/object.ts';
import { parseAppSpec } from '../../api/spec/app.ts';
import { Output } from '../../render/manifests/output.ts';
import { readManifests } from '../../render/manifests/read.ts';
import { joinPath, STACK_FILE } from '../../render/paths.ts';
import type { Rendered } from '../../render/renderer.ts';
import type { SourceFile } from '../../render/source-file.ts';
import { appFromFolder, type LocalApp } from './app.ts';
import { appOfInstanceAmong } from './instance.ts';
import { readInput } from './read-input.ts';
import { withLocalRenderer } from './renderer.ts';
import { folderSource } from './sources.ts';

/** A dot file may be an editor's, or hold a password. */
const LEFT_OUT = /(^|\/)\.(?!helmignore$)/;

/** A stack on disk, as it will be once it is packed. */
export class LocalStack {
  private constructor(
    private readonly base: LocalApp,
    readonly tree: FileTree,
  ) {}

  static async open(dir: string): Promise<LocalStack> {
    const { tree, root } = await folderSource(dir);
    if ((await tree.kindOf(joinPath(root, STACK_FILE))) !== 'file') {
      throw new Error(`${dir} has no ${STACK_FILE}. Start a stack with towline stack init`);
    }
    return new LocalStack(await appFromFolder(dir), {
      kindOf: async (path) => (LEFT_OUT.test(path) ? undefined : tree.kindOf(joinPath(root, path))),
      list: async (path) => (await tree.list(joinPath(root, path))).filter((name) => !LEFT_OUT.test(name)),
      read: (path) => tree.read(joinPath(root, path)),
      digest: (path) => tree.digest(joinPath(root, path)),
    });
  }

  async definitions(): Promise<Definition[]> {
    const { objects } = await renderLocalApp(this.subjectOf({ ...this.base.spec, template: [{ stack: {} }] }));
    return objects.map(({ manifest }) => manifest as Definition);
  }

  /** The App that the agent would write for the one instance among `objects`, with these files as its source. */
  instance(definitions: readonly Definition[], objects: readonly KubeObject[], namespace?: string): LocalApp {
    const { metadata, spec } = appOfInstanceAmong([...definitions, ...objects], namespace);
    return { ...this.subjectOf(spec), metadata };
  }

  private subjectOf(spec: unknown): LocalApp {
    const source: FetchedSource = { revision: '', tree: this.tree, root: '', mount: '' };
    return { ...this.base, spec: parseAppSpec(spec), fetch: async () => [source] };
  }
}

/** For `towline render DIR -f instance.yaml`. */
export async function appFromInstance(
  dir: string,
  filenames: readonly string[],
  namespace?: string,
): Promise<LocalApp> {
  const stack = await LocalStack.open(dir);
  const { objects } = await objectsOf(await Promise.all(filenames.map(readInput)));
  const definitions = await stack.definitions();
  const manifests = objects.map(({ manifest }) => manifest);
  return stack.instance(definitions, manifests, namespace);
}

export function objectsOf(files: readonly SourceFile[]): Promise<Rendered> {
  const output = new Output();
  for (const file of readManifests(files)) output.add(file);
  return output.unpack();
}

export function renderLocalApp(subject: LocalApp): Promise<Rendered> {
  const { metadata, spec } = subject;
  return withLocalRenderer(subject, async (renderer) =>
    renderer.render({ app: { metadata, spec }, sources: await subject.fetch(renderer.downloader) }),
  );
}
