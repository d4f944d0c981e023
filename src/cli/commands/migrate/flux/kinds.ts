import { listAt, textAt, valueAt, type JsonMap } from '../../../../api/json.ts';
import { groupOf, kindKeyOf, type KubeObject } from '../../../../api/object.ts';

export const KUSTOMIZATION = 'Kustomization.kustomize.toolkit.fluxcd.io';
export const HELM_RELEASE = 'HelmRelease.helm.toolkit.fluxcd.io';
export const ARTIFACT_GENERATOR = 'ArtifactGenerator.source.extensions.fluxcd.io';
export const SOURCE_GROUP = 'source.toolkit.fluxcd.io';
/** The default name of Flux's namespace, and of its first source and Kustomization. */
export const FLUX_SYSTEM = 'flux-system';
/** What a checkout's render has in place of each value that SOPS encrypts. */
export const ENCRYPTED = 'ENCRYPTED';
export const STAYS = "Flux's own installation stays with Flux, so that no App can delete it or bring it back";

const GROUPS = String.raw`.+\.(toolkit|extensions)\.fluxcd\.io|fluxcd\.controlplane\.io`;
const GROUP = new RegExp(`^(${GROUPS})$`);
const INSTALLING_CHARTS = ['flux-operator', 'flux-instance', 'flux2'];
/** The labels that `flux install` and the operator's manifests put on all their objects. Undefined is any value. */
const INSTALLATION_LABELS: readonly Record<string, string | undefined>[] = [
  { 'app.kubernetes.io/part-of': 'flux', 'app.kubernetes.io/instance': undefined },
  { 'app.kubernetes.io/name': 'flux-operator', 'app.kubernetes.io/instance': undefined },
];

export function isFluxGroup(group: string): boolean {
  return GROUP.test(group);
}

export function isFluxObject({ apiVersion }: KubeObject): boolean {
  return isFluxGroup(groupOf(apiVersion));
}

export function isDeployer(object: KubeObject): boolean {
  return [KUSTOMIZATION, HELM_RELEASE].includes(kindKeyOf(object));
}

export function keyOf(kind: string, namespace: string | undefined, name: string): string {
  return `${kind}/${namespace ?? ''}/${name}`;
}

export function keyOfObject(object: KubeObject): string {
  return keyOf(kindKeyOf(object), object.metadata.namespace, object.metadata.name);
}

/** Whether the source of a chart's App is one of the charts that install Flux. */
export function installsFlux(spec: JsonMap): boolean {
  const [source] = listAt(spec, 'fetch');
  const names = [textAt(source, 'helmChart', 'name'), textAt(source, 'image', 'url'), textAt(source, 'git', 'subPath')];
  return names.some((name) => INSTALLING_CHARTS.includes(name?.split('/').at(-1)?.split(/[:@]/)[0] ?? ''));
}

/** Whether a ResourceSet has nothing but such charts and their HelmReleases. */
export function isInstallingSet({ spec }: KubeObject): boolean {
  const others = listAt(spec, 'resources').filter((one) => textAt(one, 'kind') !== 'HelmRelease');
  const isChart = (one: unknown): boolean => installsFlux({ fetch: [{ image: valueAt(one, 'spec') }] });
  const isPaired = others.length > 0 && listAt(spec, 'resources').length === others.length * 2;
  return isPaired && others.every(isChart) && valueAt(spec, 'resourcesTemplate') === undefined;
}

export function deletingOverlay(target: JsonMap): JsonMap {
  return { target, patch: '{$patch: delete, apiVersion: v1, kind: Any, metadata: {name: any}}' };
}

/** Splits a Kustomization's objects into those that its App deploys and Flux's, which the overlays leave out. */
export function withoutFlux(objects: readonly KubeObject[]): {
  own: KubeObject[];
  overlays: JsonMap[];
  hasInstallation: boolean;
} {
  const has = (object: KubeObject, labels: (typeof INSTALLATION_LABELS)[number]): boolean =>
    Object.entries(labels).every(([key, wanted]) => {
      const value = valueAt(object, 'metadata', 'labels', key);
      return value !== undefined && value === (wanted ?? value);
    });
  const installed = INSTALLATION_LABELS.filter((labels) =>
    objects.some((object) => object.kind === 'Deployment' && has(object, labels)),
  );
  const selectors = installed.map((labels) =>
    Object.entries(labels)
      .map(([key, value]) => (value === undefined ? key : `${key}=${value}`))
      .join(','),
  );
  return {
    own: objects.filter((object) => !isFluxObject(object) && !installed.some((labels) => has(object, labels))),
    overlays: [{ group: GROUPS }, ...selectors.map((labelSelector) => ({ labelSelector }))].map(deletingOverlay),
    hasInstallation: installed.length > 0,
  };
}
