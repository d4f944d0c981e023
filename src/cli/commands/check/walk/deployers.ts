import { posix } from 'node:path';
import { GROUP } from '../../../../api/app.ts';
import { isKustomization } from '../../../../render/paths.ts';
import type { CheckedApp, Declared } from '../apps.ts';
import { append } from '../../../../host/groups.ts';
import type { Scan } from './scan.ts';
import type { Visitor } from './visit.ts';

/** The file and the folders that hold it, up to the top of the checkout. */
export function pathsAbove(file: string): string[] {
  return file === '.' ? [''] : [file, ...pathsAbove(posix.dirname(file))];
}

/** Which Apps of one walk have to do with a file. */
export class Deployers {
  private readonly readers = new Map<string, CheckedApp[]>();
  private readonly byFolder = new Map<string, CheckedApp[]>();
  /** By the folder of each kustomization that they read, and by the folder above that. */
  private readonly byBase = new Map<string, CheckedApp[]>();
  private readonly besideBase = new Map<string, CheckedApp[]>();

  constructor(
    apps: readonly CheckedApp[],
    private readonly visitor: Visitor,
    private readonly scan: Scan,
  ) {
    for (const app of apps) {
      for (const file of app.render?.reads.files ?? []) {
        append(this.readers, file, app);
        if (!isKustomization(file) || !kindsOf(app).has(GROUP)) continue;
        const [, folder = '', above = ''] = pathsAbove(file);
        append(this.byBase, folder, app);
        if (above !== '') append(this.besideBase, above, app);
      }
      for (const folder of visitor.foldersOf(app.manifest)) append(this.byFolder, folder, app);
    }
  }

  readersOf(file: string): readonly CheckedApp[] {
    return this.readers.get(file) ?? [];
  }

  /** The Apps that read the file, or whose folders hold it. */
  around(file: string): CheckedApp[] {
    return [...this.readersOf(file), ...pathsAbove(file).flatMap((path) => this.byFolder.get(path) ?? [])];
  }

  /** The Apps that read the file and deploy objects of its kind. A chart reads all files beside it, and deploys none. */
  deploying({ file, manifest }: Declared): CheckedApp[] {
    return this.readersOf(file).filter((app) => kindsOf(app).has(manifest.kind));
  }

  /**
   * The Apps for whose sake a declared object is no root. Those are the ones that deploy it, and unless it is an App
   * that deploys its own folder, the parents that leave it out and the Apps that would perhaps have deployed it.
   */
  claiming(declared: Declared): CheckedApp[] {
    const above = pathsAbove(declared.file);
    const isInOwnFolder = this.visitor.foldersOf(declared.manifest).some((folder) => above.includes(folder));
    const [, folder = '', parent = ''] = above;
    const isInBase = this.scan.kustomizationFolders.has(folder);
    const bases = isInBase ? [...(this.byBase.get(folder) ?? []), ...(this.besideBase.get(parent) ?? [])] : [];
    const others = isInOwnFolder ? [] : [...this.around(declared.file), ...bases];
    return [
      ...this.deploying(declared),
      ...others.filter((app) => app.outcome !== 'rendered' || kindsOf(app).has(GROUP)),
    ];
  }
}

const kinds = new WeakMap<CheckedApp['objects'], Set<string>>();

/** The kinds and the API groups of its objects. */
function kindsOf({ objects }: CheckedApp): Set<string> {
  const found = kinds.get(objects) ?? new Set(objects.flatMap(({ id }) => [id.kind, id.group]));
  kinds.set(objects, found);
  return found;
}
