import { isDeepStrictEqual } from 'node:util';
import { appKey } from '../../../../api/app.ts';
import { applyOptionsOf } from '../../../../api/spec/deploy.ts';
import type { CheckedApp, Sides } from '../apps.ts';
import { byHandIn, isByHand } from './by-hand.ts';

/** The Apps that deploy to one cluster, before and after the change. */
export interface ClusterSides {
  head: CheckedApp[];
  base?: CheckedApp[];
  /** Apps of the base that `head` has no render of, and that the change does not remove. Their objects stay. */
  untouched: CheckedApp[];
}

/** Tells the Apps of one cluster apart, and is the same on both sides. */
export function idOfApp({ home, manifest }: CheckedApp): string {
  return `${home} ${appKey(manifest.metadata)}`;
}

/** The clusters in which the change makes any difference. Without a base, that is all. */
export function changedClusters({ head, base, before }: Sides): ClusterSides[] {
  const after = new Map([...before].map(([now, then]) => [then, now]));
  // A scope is named after its folder, which the change may rename.
  const scopes = new Map([...before].map(([now, then]) => [then.scope, now.scope]));
  const clusters = new Map<string, Required<ClusterSides>>();
  const clusterAt = (scope: string, target: string): Required<ClusterSides> => {
    const key = JSON.stringify([scope, target]);
    const cluster = clusters.get(key) ?? { head: [], base: [], untouched: [] };
    clusters.set(key, cluster);
    return cluster;
  };
  for (const app of [...byHandIn(head), ...head.apps]) clusterAt(app.scope, app.target).head.push(app);
  for (const app of base ? [...byHandIn(base), ...base.apps] : []) {
    const cluster = clusterAt(after.get(app)?.scope ?? scopes.get(app.scope) ?? app.scope, app.target);
    cluster.base.push(app);
    if (isUntouched(app, after)) cluster.untouched.push(app);
  }
  return [...clusters.values()]
    .filter((cluster) => !isDeepStrictEqual(contentOf(cluster.head), contentOf(cluster.base)))
    .filter((cluster) => [...cluster.head, ...cluster.base].some((app) => app.outcome === 'rendered' && !isByHand(app)))
    .map((cluster) => ({ ...cluster, base: base && cluster.base }));
}

/** A parent that does not render, or does not prune, leaves its children where they are. */
function isUntouched(app: CheckedApp, after: ReadonlyMap<CheckedApp, CheckedApp>): boolean {
  const now = after.get(app);
  if (now !== undefined) return now.outcome !== 'rendered';
  if (app.parent === undefined) return false;
  const spec = (after.get(app.parent) ?? app.parent).spec;
  return isUntouched(app.parent, after) || !applyOptionsOf(spec ?? {}).prune;
}

function contentOf(apps: readonly CheckedApp[]): unknown {
  return apps.map((app) => [idOfApp(app), app.spec, app.objects.map(({ manifest }) => manifest)]);
}
