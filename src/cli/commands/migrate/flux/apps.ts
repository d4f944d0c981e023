// Makes the Apps of a cluster whose roots have been followed.
import { listAt, textAt, valueAt } from '../../../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { hasMarkMeaning } from '../../../../api/other-tools/read.ts';
import { convert } from '../convert.ts';
import { unlessEmpty, type Draft, type ObjectName } from '../draft.ts';
import type { Conversion } from '../tool.ts';
import { SpecReader, type Build, type Cluster, type Deployed } from './cluster.ts';
import { renamingOverlays, withStableNames } from './generated.ts';
import { fromHelmRelease } from './helm-release.ts';
import { HELM_RELEASE, installsFlux, isDeployer, isFluxObject, KUSTOMIZATION, withoutFlux } from './kinds.ts';
import { appSpecOf, patchesOnlyFlux } from './kustomization.ts';
import { orderOf } from './order.ts';
import { givenBy, withVariables } from './parent.ts';
import { dependenciesOf } from './settings.ts';
import { hasVariables, scopeOf, substituteStepOf } from './variables.ts';
import { guarded } from './walk.ts';

const STAYS = "Flux's own installation stays with Flux, so that no App can delete it or bring it back";
/** What to do about the objects of Flux that no App replaces, by group or kind. */
const UNREPLACED: readonly [RegExp, string][] = [
  [/^(Alert|Provider)\.notification\./, "Alerts or Providers, which are left out. Use an App's notifications."],
  [/^Receiver\.notification\./, "a Receiver, which is left out. Point the webhook at the agent's."],
  [/\.image\.toolkit\./, 'image automation, which is left out. Use the imageTag generator.'],
  [/^FluxInstance\./, `a FluxInstance, which is left out. ${STAYS}.`],
];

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
      if (installsFlux(draft.spec)) throw new Error(`${STAYS}. Uninstall it once everything has moved.`);
      return [draft, reader];
    });
  }
  for (const one of kustomizations) {
    const { build } = one;
    if (build) await make(one, async () => [fromBuild(one, build, cluster), build.reading]);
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
      const failure = "an App cannot read a ResourceSet's templates. Write a parent with generators.";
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

/** Undefined if the Kustomization has nothing but Flux's objects. */
function fromBuild({ object }: Deployed, build: Build, cluster: Cluster): Draft | undefined {
  const { reading, layout, objects } = build;
  const { spec, context, sources } = reading;
  const { own, overlays, hasInstallation } = withoutFlux(objects ?? []);
  const path = spec.at('path');
  for (const [kinds, text] of UNREPLACED)
    if (objects?.some((one) => kinds.test(kindKeyOf(one)))) path.note(`has ${text}`);
  if (hasInstallation) path.note(`has Flux's controllers, which are left out. ${STAYS}.`);
  if (build.renames.size > 0)
    path.note('has generated values or variables, which lose the hash in their name so that Apps can follow them');

  const checked = listAt(object, 'spec', 'healthChecks').filter(
    (entry) => !/fluxcd\.io\//.test(textAt(entry, 'apiVersion') ?? ''),
  );
  const isOwn = (entry: unknown): boolean =>
    objects === undefined ||
    own.some(({ kind, metadata }) => kind === textAt(entry, 'kind') && metadata.name === textAt(entry, 'name'));
  if (!checked.every(isOwn)) {
    spec
      .at('healthChecks')
      .note('names objects that it does not deploy. Its dependents wait for its HelmReleases instead.');
  }
  const patches = unlessEmpty(listAt(build.kustomize, 'patches').filter((patch) => !patchesOnlyFlux(patch)));
  const parts = { sources, layout, kustomize: { ...build.kustomize, patches }, checksOwn: checked.some(isOwn) };
  const app = appSpecOf(spec, context, { ...parts, overlays: [...overlays, ...renamingOverlays(build)] });
  if (objects !== undefined && own.length === 0) {
    const hasFlux = objects.some(isFluxObject);
    path.note(`has ${hasFlux ? "only Flux's own objects" : 'no objects'}, so it needs no App until others are added`);
    return undefined;
  }
  const scope = scopeOf(valueAt(object, 'spec', 'postBuild'), context.namespace);
  if (scope === undefined) return { namespace: context.namespace, needs: sources.needs, spec: app };
  const template = [...listAt(app, 'template').slice(0, -1), substituteStepOf(withStableNames(scope, cluster))];
  // A stand-in for a Secret's value must not decide where the App gets rights.
  const isPlaced = !own.some(({ kind, metadata }) => hasVariables([kind, metadata.namespace]));
  const given = givenBy(scope, cluster, cluster.variables.usesIn(own));
  return {
    namespace: context.namespace,
    needs: sources.needs,
    given: given.filter(({ kind }) => isPlaced || kind !== 'Secret'),
    spec: { ...app, template },
  };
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
  // Flux would not have deleted it when it left git, and so none of its objects either.
  if (hasMarkMeaning(object, 'keep') || (parent && valueAt(parent.object, 'spec', 'prune') !== true))
    draft.spec.noopDelete = true;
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
