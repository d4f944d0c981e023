// The App of a Kustomization that has been built.
import { listAt, textAt, valueAt } from '../../../../api/json.ts';
import { kindKeyOf } from '../../../../api/object.ts';
import { unlessEmpty, type Draft } from '../draft.ts';
import type { Build, Cluster, Deployed } from './cluster.ts';
import { renamingOverlays, withStableNames } from './generated.ts';
import { isFluxObject, STAYS, withoutFlux } from './kinds.ts';
import { appSpecOf, patchesOnlyFlux } from './kustomization.ts';
import { givenBy } from './parent.ts';
import { hasVariables, scopeOf, substituteStepOf } from './variables.ts';

/** What to do about the objects of Flux that no App replaces, by group or kind. */
const UNREPLACED: readonly [RegExp, string][] = [
  [/^(Alert|Provider)\.notification\./, "Alerts or Providers, which are left out. Use an App's notifications."],
  [/^Receiver\.notification\./, "a Receiver, which is left out. Point the webhook at the agent's."],
  [/\.image\.toolkit\./, 'image automation, which is left out. Use the imageTag generator.'],
  [/^FluxInstance\./, `a FluxInstance, which is left out. ${STAYS}.`],
];

/** Undefined if the Kustomization has nothing but Flux's objects. */
export async function fromBuild({ object }: Deployed, build: Build, cluster: Cluster): Promise<Draft | undefined> {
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
  const isOwnSource = build.folders.every(({ source }) => cluster.files.isOwn(source));
  const texts =
    objects && isOwnSource && spec.at('decryption').isSet ? await cluster.files.texts(build.folders) : undefined;
  const parts = { texts, sources, layout, kustomize: { ...build.kustomize, patches }, checksOwn: checked.some(isOwn) };
  const keys = spec.at('decryption', 'secretRef').isSet ? undefined : cluster.defaultKeys();
  const app = appSpecOf(spec, context, {
    ...parts,
    defaultKeys: keys?.name,
    overlays: [...overlays, ...renamingOverlays(build)],
  });
  if (keys && keys.namespace !== context.namespace && valueAt(app, 'template', '0', 'sops', 'age')) {
    sources.needs.push({ kind: 'Secret', name: keys.name, from: keys });
  }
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
