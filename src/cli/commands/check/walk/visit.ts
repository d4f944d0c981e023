import { GROUP } from '../../../../api/app.ts';
import { Failure } from '../../../../api/failure.ts';
import type { FileTree } from '../../../../api/files.ts';
import { isMap, listAt, textAt, valueAt } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { source as sourceSchema, type GitSpec } from '../../../../api/spec/sources.ts';
import { below, cleanPath, joinPath } from '../../../../render/paths.ts';
import type { CheckedApp, PlacedObject } from '../apps.ts';
import { findingOf } from '../findings.ts';
import type { AppRender, Renders, SideInputs } from '../render/renders.ts';
import { remarkOf } from '../render/unknown.ts';
import type { Finding } from '../report.ts';
import type { Kinds } from './kinds.ts';
import { Locator, type Mounted } from './locate.ts';
import { place } from './place.ts';

/** What both sides share. */
export interface Shared {
  renders: Renders;
  kinds: Kinds;
  /** The folder that the command was given, from the top of the checkout. */
  folder: string;
}

/** These work on the files of another step, or on what it gives. */
const STEPS_WITHOUT_OWN_FILES = ['sops', 'substitute'];

const placements = new WeakMap<AppRender, { corrections: number; result: Promise<PlacedObject[]> }>();

/** Renders and places the Apps of one side. */
export class Visitor {
  constructor(
    readonly tree: Required<FileTree>,
    readonly shared: Shared,
  ) {}

  /** The sources that are read from the checkout. The App's spec need not be valid. */
  sourcesOf(manifest: KubeObject): Mounted[] {
    return listAt(manifest, 'spec', 'fetch').flatMap((source, index, all) => {
      const [url, ref, subPath = ''] = ['url', 'ref', 'subPath'].map((field) => textAt(source, 'git', field));
      const git = { url, ref, refSelection: valueAt(source, 'git', 'refSelection') } as GitSpec;
      const [mount, root] = [textAt(source, 'path') ?? (all.length === 1 ? '' : String(index)), subPath].map(cleanPath);
      const isOwn = url !== undefined && this.shared.renders.readsCheckout(git);
      return isOwn && mount !== undefined && root !== undefined ? [{ mount, root }] : [];
    });
  }

  /** The files and folders of the checkout from which the App may deploy, told without a render. */
  foldersOf(manifest: KubeObject): string[] {
    // A misspelt subPath would make it the whole checkout.
    const isValid = (source: unknown): boolean => sourceSchema.safeParse(source).success;
    const sources = this.sourcesOf(manifest).filter(
      ({ root }) => root !== '' || listAt(manifest, 'spec', 'fetch').every(isValid),
    );
    const named = pathsOfSteps(manifest);
    return sources.flatMap(({ mount, root }) =>
      named.flatMap((path) => {
        const inner = below(path, mount) === undefined ? below(mount, path) : '';
        return inner === undefined ? [] : inner === '' ? root : joinPath(root, inner);
      }),
    );
  }

  /** Whether the App, or one above it, is declared in the given folder or deploys a part of it. A leaf may also use it as a base. */
  isAskedFor(app: CheckedApp): boolean {
    const isInside = (path: string | undefined): boolean => below(this.shared.folder, path ?? '') !== undefined;
    const readsInside = (): boolean => [...(app.render?.reads.files ?? [])].some(isInside);
    return (
      [app, ...ancestorsOf(app)].some(
        ({ file, manifest }) => isInside(file) || this.sourcesOf(manifest).some(({ root }) => isInside(root)),
      ) ||
      (!app.objects.some(({ id }) => id.group === GROUP) && readsInside())
    );
  }

  /** Sets the App's outcome, its render and its objects. */
  async visit(app: CheckedApp, find: SideInputs['find']): Promise<Finding[]> {
    const {
      tree,
      shared: { renders, kinds },
    } = this;
    const { manifest, spec } = app;
    const sources = this.sourcesOf(manifest);
    app.outcome = 'notChecked';
    app.objects = [];
    if (spec === undefined || (sources.length === 0 && !this.isAskedFor(app))) return [];
    const render = (app.render = await renders.of(manifest, spec, { tree, find }));
    const locator = new Locator(tree, sources, render.reads.files);
    let { remarks } = render;
    if (render.rendered !== undefined) {
      let placement = placements.get(render);
      if (placement?.corrections !== kinds.corrections) {
        placement = { corrections: kinds.corrections, result: place(manifest, spec, render, kinds, locator) };
        placements.set(render, placement);
      }
      try {
        app.objects = await placement.result;
        app.outcome = 'rendered';
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        remarks = [remarkOf(error)];
      }
    }
    if (remarks.some(({ level }) => level === 'problem')) app.outcome = 'failed';
    return Promise.all(remarks.map((remark) => findingOf(tree, app, remark, locator.place(remark.where ?? ''))));
  }
}

/** What the App's steps read, as they name it. The empty path is all sources. */
function pathsOfSteps(manifest: KubeObject): string[] {
  const steps = listAt(manifest, 'spec', 'template').flatMap((step) => (isMap(step) ? Object.entries(step) : []));
  const paths = steps.flatMap(([name, step]) => {
    if (STEPS_WITHOUT_OWN_FILES.includes(name)) return [];
    const listed = listAt(step, 'paths').map(String);
    return listed.length > 0 ? listed : (textAt(step, 'path') ?? '');
  });
  return paths.length > 0 ? paths.flatMap((path) => cleanPath(path) ?? []) : [''];
}

/** The parent first. */
export function ancestorsOf({ parent }: CheckedApp): CheckedApp[] {
  return parent === undefined ? [] : [parent, ...ancestorsOf(parent)];
}

export function rootOf(app: CheckedApp): CheckedApp {
  return app.parent === undefined ? app : rootOf(app.parent);
}
