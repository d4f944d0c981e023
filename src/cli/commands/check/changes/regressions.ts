// The problems that show only when the working tree is compared with the base.
import { Failure } from '../../../../api/failure.ts';
import { describeObject, groupOf, type KubeObject } from '../../../../api/object.ts';
import { referencesAt } from '../../../../api/references.ts';
import { refuseBrokenManifests } from '../../../../render/manifests/reading.ts';
import type { CheckedApp } from '../apps.ts';
import { findingOf, nameOf } from '../findings.ts';
import { remarkOf } from '../render/unknown.ts';
import type { Finding } from '../report.ts';
import type { Scan } from '../walk/scan.ts';
import type { Visitor } from '../walk/visit.ts';
import { Locator } from '../walk/locate.ts';
import type { Fates } from './fates.ts';
import type { Pairs } from './pairs.ts';

/** The agent fails an App if a file that held objects now holds something else. This marks such Apps as failed. */
export async function failBrokenManifests({ before }: Pairs, visitor: Visitor): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [app, old] of before) {
    try {
      if (app.outcome === 'rendered')
        refuseBrokenManifests(old.render?.rendered?.reading, app.render?.rendered?.reading);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      Object.assign(app, { outcome: 'failed', objects: [] });
      const locator = new Locator(visitor.tree, visitor.sourcesOf(app.manifest), app.render?.reads.files ?? new Set());
      findings.push(await findingOf(visitor.tree, app, remarkOf(error), locator.place(error.details.where ?? '')));
    }
  }
  return findings;
}

/** A root is not removed by a mistake in its file, nor because the working tree cannot be followed as far as it. */
export async function unfollowedRoots({ base, head, after }: Pairs, scan: Scan): Promise<Set<CheckedApp>> {
  const identityOf = ({ apiVersion, metadata: { namespace, name } }: KubeObject): string =>
    `${groupOf(apiVersion)} ${namespace || 'default'}/${name}`;
  const followed = new Set(head.map(({ file, instance, manifest }) => `${file} ${identityOf(instance ?? manifest)}`));
  const roots = new Set<CheckedApp>();
  for (const app of base.filter((one) => one.parent === undefined && !after.has(one))) {
    const [file = '', identity] = [app.file, identityOf(app.instance ?? app.manifest)];
    const declared = scan.filesBeside(file).includes(file) ? await scan.objectsIn(file) : [];
    const isDeclared = declared.some(({ manifest }) => identityOf(manifest) === identity);
    if (scan.broken.has(file) || (isDeclared && !followed.has(`${file} ${identity}`))) roots.add(app);
  }
  return roots;
}

/** A definition that is deleted goes on serving its instances, but the working tree no longer tells what they render. */
export function lostDefinitions({ ends }: Fates, pairs: Pairs, known: readonly Finding[]): Finding[] {
  const listed = new Set(known.map(({ object }) => JSON.stringify(object)));
  return [...ends].flatMap(([{ instance, parent, file, line }, { action }]): Finding[] => {
    const now = parent && pairs.after.get(parent);
    if (instance === undefined || action !== 'unknown' || (parent && now?.outcome !== 'rendered')) return [];
    const object = nameOf(instance);
    if (listed.has(JSON.stringify(object))) return [];
    const message =
      'its AppDefinition is no longer in the checkout. A deleted definition stays until its last instance is gone';
    return [{ level: 'notChecked', reason: 'NeedsCluster', app: now?.label, object, file, line, message }];
  });
}

/** A Secret or ConfigMap that is not in the checkout may be in the cluster, but not one that the change deletes. */
export async function prunedReferences(pairs: Pairs, fates: Fates, { tree }: Visitor): Promise<Finding[]> {
  const pruned = new Set(
    [...fates.objects].flatMap(([app, some]) =>
      [...some].flatMap(([{ key }, { action }]) => (action === 'prune' ? pairs.clusterOf(app) + key : [])),
    ),
  );
  for (const app of pairs.head) for (const { key } of app.objects) pruned.delete(pairs.clusterOf(app) + key);
  const findings = pairs.head.flatMap((app) => {
    const { namespace } = app.manifest.metadata;
    const home = pairs.clusterOf({ ...app, target: app.home });
    const lost = referencesAt(app.spec, 'spec').filter(
      ({ kind, name, optional }) => !optional && pruned.has(`${home}${kind}/${namespace}/${name}`),
    );
    return lost.map(({ kind, name, where }) => {
      const cause = `this change deletes the ${describeObject({ kind, namespace, name })}, which the App needs`;
      return findingOf(tree, app, { level: 'problem', reason: 'ReferenceNotFound', where, cause });
    });
  });
  return Promise.all(findings);
}
