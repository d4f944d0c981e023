import { createHash } from 'node:crypto';
import { releaseKey, type AdoptedRelease } from '../../api/helm-release.ts';
import { textAt, valueAt } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import type { ApplyContext } from '../context.ts';

const HELM_RELEASE = { group: 'helm.toolkit.fluxcd.io', kind: 'HelmRelease' };
const MAX_RELEASE_NAME_LENGTH = 53;

/** Flux's HelmReleases for a release. Throws if the account may not look where one would be expected. */
export async function findHelmReleases(
  { client, cluster }: Pick<ApplyContext, 'client' | 'cluster'>,
  release: AdoptedRelease,
): Promise<KubeObject[]> {
  const { discovery } = cluster;
  const resource =
    (await discovery.apis()).versionsOf(HELM_RELEASE)[0] ??
    (await discovery.completeApis()).versionsOf(HELM_RELEASE)[0];
  if (resource === undefined) return [];
  const named = release.flux && (await client.get(resource, release.flux));
  if (named && !isSuspended(named)) return [named];
  // Another HelmRelease may have been given the same release. A 404 means that the CRD has just been deleted.
  const all =
    (await ignoreCodes([403, 404], client.list(resource))) ??
    (await ignoreCodes([404], client.list(resource, { namespace: (release.flux ?? release).namespace })));
  return (all ?? []).filter((helmRelease) => manages(helmRelease, release));
}

/** Flux uninstalls nothing when a suspended HelmRelease is deleted. */
export function isSuspended(helmRelease: KubeObject): boolean {
  return valueAt(helmRelease, 'spec', 'suspend') === true;
}

export function storageNamespaceOf(helmRelease: KubeObject): string | undefined {
  const stated = textAt(helmRelease, 'status', 'storageNamespace') || textAt(helmRelease, 'spec', 'storageNamespace');
  return stated || helmRelease.metadata.namespace;
}

/** Whether a HelmRelease has deployed the release, or is about to. */
export function manages(helmRelease: KubeObject, release: AdoptedRelease): boolean {
  const { name, namespace = '' } = helmRelease.metadata;
  if (release.flux && releaseKey(release.flux) === releaseKey({ name, namespace })) return true;
  if (valueAt(helmRelease, 'spec', 'kubeConfig') !== undefined) return false;
  const target = textAt(helmRelease, 'spec', 'targetNamespace');
  const wanted = textAt(helmRelease, 'spec', 'releaseName') || (target ? `${target}-${name}` : name);
  const last = (field: string): string => textAt(helmRelease, 'status', 'history', '0', field) ?? '';
  return [
    { name: shortReleaseName(wanted), namespace: target || namespace },
    { name: last('name'), namespace: last('namespace') },
  ].some((one) => releaseKey(one) === releaseKey(release));
}

/** The name that Flux gives a release whose own is too long for Helm. */
export function shortReleaseName(name: string): string {
  if (name.length <= MAX_RELEASE_NAME_LENGTH) return name;
  return `${name.slice(0, 40)}-${createHash('sha256').update(name).digest('hex').slice(0, 12)}`;
}
