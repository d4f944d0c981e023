// The problems that show only beside the base.
import { Failure } from '../../../../api/failure.ts';
import { describeObject } from '../../../../api/object.ts';
import { referencesAt } from '../../../../api/references.ts';
import { refuseBrokenManifests } from '../../../../render/manifests/reading.ts';
import { findingOf } from '../findings.ts';
import { remarkOf } from '../render/unknown.ts';
import type { Finding } from '../report.ts';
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
