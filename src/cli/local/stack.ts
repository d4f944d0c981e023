import type { Definition } from '../../api/definition.ts';
import type { FetchedSource, FileTree } from '../../api/files.ts';
import type { KubeObject } from '../../api/object.ts';
import { parseAppSpec } from '../../api/spec/app.ts';
import { joinPath, STACK_FILE } from '../../render/paths.ts';
import type { Rendered } from '../../render/renderer.ts';
import { appFromFolder, type LocalApp } from './app.ts';
import { appOfInstanceAmong } from './instance.ts';
import { readObjects } from './read-objects.ts';
import { withLocalRenderer } from './renderer.ts';
import { folderSource } from './sources.ts';

/** Dot files are left out of a stack, because they may be an editor's or contain a password. */
const LEFT_OUT = /(^|\/)\.(?!helmignore$)/;

/** A stack on disk, as it will be once it is packed. */
export class LocalStack {
  private constructor(
    private readonly base: LocalApp,
    readonly source: FetchedSource,
  ) {}

  static async open(dir: string): Promise<LocalStack> {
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
    return new LocalStack(await appFromFolder(dir), { revision: '', tree: files, root: '', mount: '' });
  }

  async definitions(): Promise<Definition[]> {
    const { objects } = await renderLocalApp(this.appWith({ ...this.base.spec, template: [{ stack: {} }] }));
    return objects.map(({ manifest }) => manifest as Definition);
  }

  /** The App that the agent would write for the one instance among `objects`, with these files as its source. */
  instance(definitions: readonly Definition[], objects: readonly KubeObject[], namespace?: string): LocalApp {
    const { metadata, spec } = appOfInstanceAmong([...definitions, ...objects], namespace);
    return { ...this.appWith(spec), metadata };
  }

  private appWith(spec: unknown): LocalApp {
    return { ...this.base, spec: parseAppSpec(spec), fetch: async () => [this.source] };
  }
}

/** For `towline render DIR -f instance.yaml`. */
export async function appFromInstance(
  dir: string,
  filenames: readonly string[],
  namespace?: string,
): Promise<LocalApp> {
  const stack = await LocalStack.open(dir);
  const objects = await readObjects(filenames);
  return stack.instance(await stack.definitions(), objects, namespace);
}

export function renderLocalApp(app: LocalApp): Promise<Rendered> {
  const { metadata, spec } = app;
  return withLocalRenderer(app, async (renderer) =>
    renderer.render({ app: { metadata, spec }, sources: await app.fetch(renderer.downloader) }),
  );
}
