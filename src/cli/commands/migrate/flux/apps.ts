// Makes the Apps of a cluster whose roots have been followed.
import { textAt, valueAt } from '../../../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { hasMarkMeaning } from '../../../../api/other-tools/read.ts';
import { convert } from '../convert.ts';
import type { Draft, ObjectName } from '../draft.ts';
import type { Conversion } from '../tool.ts';
import { SpecReader, type Cluster, type Deployed } from './cluster.ts';
import { withStableNames } from './generated.ts';
import { fromHelmRelease } from './helm-release.ts';
import { HELM_RELEASE, installsFlux, isDeployer, isInstallingSet, KUSTOMIZATION, STAYS } from './kinds.ts';
import { fromBuild } from './manifests-app.ts';
import { orderOf } from './order.ts';
import { withVariables } from './parent.ts';
import { dependenciesOf } from './settings.ts';
import { unfilledNotesOf } from './unfilled.ts';
import { scopeOf } from './variables.ts';
import { ancestorsOf, guarded } from './walk.ts';

const UNINSTALL = `${STAYS}. Uninstall it once everything has moved.`;

export async function conversionsOf(cluster: Cluster): Promise<Conversion[]> {
  const all = [...cluster.objects.values()];
  const ofKind = (kind: string): Deployed[] => all.filter(({ object }) => kindKeyOf(object) === kind);
  const [kustomizations, releases] = [ofKind(KUSTOMIZATION), ofKind(HELM_RELEASE)];
  const made = new Map<Deployed, Omit<Conversion, 'cluster' | 'from'>>();
  const make = async (deployed: Deployed, work: () => Promise<[Draft | undefined, SpecReader]>): Promise<void> => {
    if (deployed.failure !== undefined) return;
    await guarded(deployed, cluster, async () => {
      made.set(deployed, finished(deployed, cluster, ...(await work())));
      return [];
    })(true);
  };
  // A Kustomization's App comes last, since it renames the generated objects that other Apps read.
  for (const { object } of kustomizations) {
    const scope = scopeOf(valueAt(object, 'spec', 'postBuild'), object.metadata.namespace);
    if (scope) withStableNames(scope, cluster, textAt(object, 'spec', 'serviceAccountName') !== undefined);
  }
  for (const release of releases) {
    await make(release, async () => {
      const reader = new SpecReader(release.object, cluster);
      const draft = await fromHelmRelease(reader, cluster);
      if (installsFlux(draft.spec)) throw new Error(UNINSTALL);
      return [draft, reader];
    });
  }
  for (const one of kustomizations) {
    const { build } = one;
    if (build) await make(one, async () => [await fromBuild(one, build, cluster), build.reading]);
  }

  const isActive = (one: Deployed): boolean => (made.get(one)?.apps.length ?? 0) > 0 && !isSuspended.has(one);
  const isSuspended = new Set(
    [...made].flatMap(([one, { apps, notes }]) =>
      apps[0]?.spec.paused && !notes.some(({ pauses }) => pauses) ? [one] : [],
    ),
  );
  const withApps = [...made].flatMap(([one, { apps }]) => (apps.length > 0 ? [one] : []));
  const order = orderOf(cluster, withApps, isActive);
  return all.flatMap((one): Conversion[] => {
    const from = nameOf(one.object, cluster);
    if (from.kind === 'ResourceSet') {
      const failure = isInstallingSet(one.object)
        ? UNINSTALL
        : "an App cannot read a ResourceSet's templates, so nothing that it deploys has moved. Write a parent with generators.";
      return [{ from, cluster: cluster.name, apps: [], failure, notes: [] }];
    }
    if (!isDeployer(one.object)) return [];
    const { apps = [], notes = [], failure = one.failure } = made.get(one) ?? {};
    if (one.isImplied && apps.length === 0 && failure === undefined && !notes.some(({ pauses }) => pauses)) return [];
    const after = order.get(one)?.map(({ object }) => nameOf(object, cluster));
    const readable = cluster.variables.restored({ failure, notes: [...one.notes, ...notes] }, false);
    return [{ from, cluster: cluster.name, apps: apps.map((app) => ({ ...app, after })), ...readable }];
  });
}

function finished(
  deployed: Deployed,
  cluster: Cluster,
  draft: Draft | undefined,
  reader: SpecReader,
): Omit<Conversion, 'cluster' | 'from'> {
  const { object, parent } = deployed;
  dependenciesOf(reader.spec);
  const notes = reader.notes();
  // With no App, only what may have changed its children matters.
  if (draft === undefined)
    return {
      apps: [],
      notes: notes.filter(
        ({ field, pauses }) => (pauses && field !== 'spec.decryption') || /^spec\.(path|components)/.test(field),
      ),
    };
  notes.push(...unfilledNotesOf(deployed, cluster));
  // Flux would not have deleted it when it left git, and so none of its objects either.
  if (hasMarkMeaning(object, 'keep') || (parent && valueAt(parent.object, 'spec', 'prune') !== true))
    draft.spec.noopDelete = true;
  for (const { object: outer, notes: doubts } of ancestorsOf(deployed)) {
    const where = `the Kustomization ${outer.metadata.name} above it`;
    if (doubts.some(({ pauses }) => pauses))
      notes.push({ field: '', text: `It may differ, as ${where} may.`, pauses: true });
    if (valueAt(outer, 'spec', 'suspend') !== true) continue;
    draft.spec.paused = true;
    notes.push({ field: '', text: `Its App is paused, since ${where} is suspended.`, pauses: false });
  }
  if (draft.spec.cluster === undefined) draft.spec.serviceAccountName ??= cluster.defaultAccount();
  const { apps, failure, notes: more } = convert({ ...object, spec: undefined }, () => draft, { find: cluster.find });
  const all = [...notes, ...more];
  const wrapped = apps.map((app) => withVariables(app, object, cluster, all));
  return {
    apps: wrapped.map((app) => ({ ...app, given: cluster.variables.withStandIns(app.given) })),
    failure,
    notes: all,
  };
}

function nameOf({ kind, metadata: { name, namespace } }: KubeObject, cluster: Cluster): ObjectName {
  return cluster.variables.restored({ kind, name, namespace }, false);
}
