// The whole path of a check: walk both sides, judge the working tree, compare, and mask.
import type { FileTree } from '../../../api/files.ts';
import { ObjectComparer } from '../../../apply/diff/compare.ts';
import { compareText } from '../../../api/wording.ts';
import { redactor } from '../../../apply/redact.ts';
import { mapLimited } from '../../../host/concurrency.ts';
import { below } from '../../../render/paths.ts';
import type { Checkout } from '../../local/checkout.ts';
import type { CheckedApp, Trial } from './apps.ts';
import type { Base } from './base.ts';
import { changesOf } from './changes/changes.ts';
import { Fates } from './changes/fates.ts';
import { Pairs } from './changes/pairs.ts';
import { failBrokenManifests, lostDefinitions, prunedReferences, unfollowedRoots } from './changes/regressions.ts';
import { brokenDependencies } from './dependencies.ts';
import { atUnknownField } from './findings.ts';
import { twoOwners } from './owners.ts';
import { remembering } from './render/reads.ts';
import type { Renders } from './render/renders.ts';
import type { CheckReport, Finding } from './report.ts';
import { Kinds } from './walk/kinds.ts';
import { surveyBoth } from './walk/sides.ts';
import { Visitor } from './walk/visit.ts';
import { asCommitted, sparseCheckout } from './working-tree.ts';

export interface CheckRequest {
  checkout: Checkout;
  base?: Base & { tree: FileTree };
  renders: Renders;
  trials: readonly Trial[];
  signal: AbortSignal;
}

export async function check({ checkout, base, renders, trials, signal }: CheckRequest): Promise<CheckReport> {
  const shared = { renders, kinds: new Kinds(), folder: checkout.folder };
  const visitor = new Visitor(remembering(await asCommitted(checkout)), shared);
  const baseVisitor = base && new Visitor(remembering(base.tree), shared);
  const [head, old] = await surveyBoth(visitor, baseVisitor);
  const pairs = new Pairs(old?.apps ?? [], head.apps);
  const inBase = new Set(pairs.base);
  const isAskedFor = (app: CheckedApp): boolean => ((inBase.has(app) && baseVisitor) || visitor).isAskedFor(app);
  const apps = head.apps.filter(isAskedFor);
  const labels = new Set<string | undefined>(apps.map(({ label }) => label));
  const isInside = (file?: string): boolean => file !== undefined && below(checkout.folder, file) !== undefined;
  const isRelevant = ({ app, otherApp, file }: Finding): boolean =>
    labels.has(app) || labels.has(otherApp) || isInside(file) || (app ?? file) === undefined;

  const broken = await failBrokenManifests(pairs, visitor);
  const fates = new Fates(pairs, await unfollowedRoots(pairs, head.scan));
  const found = [
    ...(await sparseCheckout(checkout, [...apps, ...pairs.base.filter(isAskedFor)], visitor)),
    ...head.findings,
    ...broken,
    ...lostDefinitions(fates, pairs, head.findings),
    ...twoOwners(head.apps),
    ...(await brokenDependencies(head.apps, visitor)),
    ...(await prunedReferences(pairs, fates, visitor)),
  ].filter(isRelevant);
  if (apps.length === 0 && !pairs.base.some(isAskedFor) && !found.some(({ file }) => isInside(file))) {
    throw new Error(
      `there is no App in ${[checkout.top, checkout.folder].filter(Boolean).join('/')}. A folder whose name starts with a dot is searched only if you give it`,
    );
  }
  found.push(...(base?.findings ?? []), ...unusedCheckout(checkout, head.apps, visitor));
  for (const trial of trials) {
    const tried = await trial({ head, base: old, before: pairs.before }, signal);
    found.push(...(await mapLimited(tried.filter(isRelevant), 1, (finding) => atUnknownField(visitor.tree, finding))));
  }

  const lists = new Set(
    [...head.apps, ...pairs.base].flatMap((app) => [app.render?.rendered?.objects ?? [], app.beside ?? []]),
  );
  const comparer = new ObjectComparer(
    [...lists].flat().map(({ manifest }) => manifest),
    [...renders.secretTexts],
  );
  const redactName = redactor(renders.secretTexts);
  const named = <T extends { app?: string; otherApp?: string; parent?: string }>(item: T): T => {
    const [app, otherApp, parent] = [item.app, item.otherApp, item.parent].map((label) => label && redactName(label));
    return { ...item, app, otherApp, parent };
  };
  const findings = found.sort(inOrder).map(({ object, message, ...finding }) => ({
    ...named(finding),
    object: object && comparer.nameOf({ ...object, metadata: object }),
    message: comparer.redact(message),
  }));
  const report = {
    apps: apps.map(({ label: app, parent, file, line, outcome, objects }) =>
      named({ app, parent: parent?.label, file, line, outcome, objects: objects.length }),
    ),
    findings,
    sandbox: trials.length > 0,
  };
  if (base === undefined) return report;
  const { summary, apps: changed } = changesOf(pairs, fates, comparer, isAskedFor);
  const masked = changed.map(({ objects, notes, ...change }) => ({
    ...named(change),
    objects: objects.map((object) => ({ ...object, note: object.note && comparer.redact(object.note) })),
    notes: notes.map(comparer.redact),
  }));
  return { ...report, changes: { base: base.ref, commit: base.commit, summary, apps: masked } };
}

/** The clone of a fork has another URL than its Apps name, and would pass with the files of the original. */
function unusedCheckout({ remotes }: Checkout, apps: readonly CheckedApp[], visitor: Visitor): Finding[] {
  const url = apps.flatMap(({ spec }) => spec?.fetch.flatMap(({ git }) => git?.url ?? []) ?? [])[0];
  if (url === undefined || apps.some(({ manifest }) => visitor.sourcesOf(manifest).length > 0)) return [];
  const own = remotes.length > 0 ? `it is a checkout of ${remotes.join(' and ')}` : 'it has no remote';
  const message = `no App takes its files from the checkout: ${own}. If it stands for ${url}, give that with --repo`;
  return [{ level: 'notChecked', reason: 'CheckoutNotUsed', message }];
}

function inOrder(a: Finding, b: Finding): number {
  return (
    compareText(b.level, a.level) ||
    compareText(a.file, b.file) ||
    (a.line ?? 0) - (b.line ?? 0) ||
    compareText(a.app, b.app)
  );
}
