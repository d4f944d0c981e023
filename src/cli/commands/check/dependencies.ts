import { appKey, GROUP, type App } from '../../../api/app.ts';
import { Failure } from '../../../api/failure.ts';
import { applyOptionsOf } from '../../../api/spec/deploy.ts';
import { awaitedBy, refuseCycle } from '../../../app/gates/cycles.ts';
import { mapLimited } from '../../../host/concurrency.ts';
import { joinPath } from '../../../render/paths.ts';
import type { CheckedApp } from './apps.ts';
import { findingOf } from './findings.ts';
import { groupBy } from '../../../host/groups.ts';
import { notChecked, remarkOf, type Remark } from './render/unknown.ts';
import type { Finding } from './report.ts';
import type { Visitor } from './walk/visit.ts';

/** Follows `dependsOn` and `promotion.from`. */
export async function brokenDependencies(apps: readonly CheckedApp[], visitor: Visitor): Promise<Finding[]> {
  const byName = groupBy(apps, ({ home, manifest }) => `${home}\0${appKey(manifest.metadata)}`);
  const meet = (a: CheckedApp, b: CheckedApp): boolean => a.scope === b.scope || a.scope === '' || b.scope === '';
  const unrendered = apps.filter(({ outcome }) => outcome !== 'rendered');
  const areParents = await mapLimited(unrendered, 1, (app) => mayBeParent(app, visitor));
  const parents = unrendered.filter((_, index) => areParents[index]);
  const find = (from: CheckedApp, key: string): CheckedApp | undefined => {
    const named = byName.get(`${from.home}\0${key}`);
    return named?.find(({ scope }) => scope === from.scope) ?? named?.find((other) => meet(from, other));
  };
  const awaited = (app: CheckedApp): CheckedApp[] =>
    app.spec ? awaitedBy(appOf(app)).flatMap((key) => find(app, key) ?? []) : [];
  const suspects = onCycles(apps, awaited);

  const remarksOf = (app: CheckedApp): Remark[] => {
    const { spec, manifest, home } = app;
    const entries = [
      ...(spec?.dependsOn ?? []).map((entry, index) => ({
        ...entry,
        cluster: undefined,
        where: `spec.dependsOn[${index}]`,
      })),
      ...(spec?.promotion?.from ?? []).map((entry, index) => ({ ...entry, where: `spec.promotion.from[${index}]` })),
    ];
    const missing = entries.flatMap(({ name, namespace = manifest.metadata.namespace, cluster, where }): Remark[] => {
      const key = appKey({ namespace, name });
      if (cluster) return [notChecked('NeedsCluster', `the App ${key} is in another cluster`, where)];
      const other = find(app, key);
      if (other !== undefined) {
        if (!where.includes('dependsOn') || !waitsForHealthOf(other, app)) return [];
        const cause = `the App ${key} deploys this one and waits for it to be Ready, so each waits for the other`;
        const hint = 'Remove this entry, or set deploy[0].apply.wait to false in that App.';
        return [{ level: 'problem', reason: 'DependencyCycle', where, cause, hint }];
      }
      // The cluster of a parent with an invalid spec is not known.
      const parent = parents.find((one) => one !== app && meet(app, one) && (!one.spec || home.startsWith(one.target)));
      if (parent)
        return [
          notChecked(
            'ParentNotRendered',
            `the App ${key} may come from the App ${parent.label}, which is not rendered`,
            where,
          ),
        ];
      const hint = 'This App would wait for ever. Correct the name, or add that App.';
      return [
        {
          level: 'problem',
          reason: 'DependencyNotFound',
          where,
          cause: `nothing in the checkout gives the App ${key}`,
          hint,
        },
      ];
    });
    try {
      const lookup = (key: string): App | undefined => {
        const other = find(app, key);
        return other?.spec && appOf(other);
      };
      if (suspects.has(app)) refuseCycle(appOf(app), lookup);
      return missing;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      const remark = remarkOf(error);
      return [...missing, { ...remark, where: remark.reason === 'DependencyCycle' ? 'spec.dependsOn' : undefined }];
    }
  };
  const remarks = apps.flatMap((app) => remarksOf(app).map((remark) => ({ app, remark })));
  return mapLimited(remarks, 1, ({ app, remark }) => findingOf(visitor.tree, app, remark));
}

function waitsForHealthOf(ancestor: CheckedApp, { parent }: CheckedApp): boolean {
  const { wait, healthChecks = [] } = applyOptionsOf(parent?.spec ?? {});
  if (parent === undefined || !wait || healthChecks.some(({ kind }) => kind === 'App')) return false;
  return parent === ancestor || waitsForHealthOf(ancestor, parent);
}

function appOf({ manifest, spec }: CheckedApp): App {
  return { ...manifest, spec: spec ?? manifest.spec };
}

/** What is left once each App that awaits none of the rest is taken away, so that a long chain is followed only once. */
function onCycles(apps: readonly CheckedApp[], awaited: (app: CheckedApp) => CheckedApp[]): Set<CheckedApp> {
  const left = new Map(apps.map((app) => [app, new Set(awaited(app))]));
  const edges = [...left].flatMap(([from, some]) => [...some].map((to) => ({ from, to })));
  const awaiting = groupBy(edges, ({ to }) => to);
  const free = apps.filter((app) => left.get(app)?.size === 0);
  for (const app of free) {
    left.delete(app);
    for (const { from } of awaiting.get(app) ?? [])
      if (left.get(from)?.delete(app) && left.get(from)?.size === 0) free.push(from);
  }
  return new Set(left.keys());
}

/** Whether an App that is not rendered could deploy Apps. A published chart does so only through its values. */
async function mayBeParent(app: CheckedApp, visitor: Visitor): Promise<boolean> {
  const { manifest, spec, render, instance } = app;
  if (instance !== undefined && spec === undefined) return false;
  if (JSON.stringify(manifest.spec ?? {}).includes(`${GROUP}/v`)) return true;
  const others = spec?.fetch.filter(({ helmChart, inline }) => !helmChart && !(inline && !inline.pathsFrom)) ?? [];
  if (others.length > visitor.sourcesOf(manifest).length) return true;
  const listed = await mapLimited(visitor.foldersOf(manifest), 1, async (root) => {
    const names = await visitor.tree.list(root).catch(() => undefined);
    return names?.map((name) => joinPath(root, name)) ?? [root];
  });
  const files = new Set([...listed.flat(), ...(render?.reads.files ?? [])]);
  for (const file of files) {
    const bytes = await visitor.tree.read(file).catch(() => new Uint8Array());
    if (Buffer.from(bytes).includes(`${GROUP}/v`)) return true;
  }
  return false;
}
