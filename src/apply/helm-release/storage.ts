// Helm's record of a release is one Secret or ConfigMap for each revision, which Helm finds by its labels.
import type { AdoptedRelease, ReleaseName } from '../../api/helm-release.ts';
import { textAt } from '../../api/json.ts';
import { annotationOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { CONFIG_MAPS, SECRETS, type Resource } from '../../kube/resources.ts';
import { decodeRevision, encodedRevisionIn, type Revision } from './revision.ts';

/** A retired revision has this before its name, its type and its `owner` label. Removing it gives Helm's Secret back. */
export const RETIRED = 'towline-retired-';
/** On a retired revision: the UID of the object that it is a copy of. */
const COPY_OF = 'towline.dev/copy-of';

export interface HelmRecord {
  resource: Resource;
  namespace: string;
  /** Only their metadata. The newest comes first. */
  revisions: [KubeObject, ...KubeObject[]];
  /** The content of the newest revision, unless that cannot be decoded. */
  newest: Revision | undefined;
}

export function numberOf({ metadata }: KubeObject): number {
  const text = metadata.labels?.version ?? '';
  return /^\d{1,9}$/.test(text) ? Number(text) : 0;
}

/** Throws if the account may not look at a place that could hold the record. */
export async function findRecord(client: KubeClient, release: AdoptedRelease): Promise<HelmRecord | undefined> {
  const { flux, storageNamespace } = release;
  const expected = storageNamespace ?? (flux ?? release).namespace;
  // Only its HelmRelease tells where Flux has put a record. Without that, the last resort is to search all namespaces.
  const namespaces = new Set([expected, release.namespace, ...(flux && !storageNamespace ? [undefined] : [])]);
  for (const namespace of namespaces) {
    for (const resource of flux ? [SECRETS] : [SECRETS, CONFIG_MAPS]) {
      const listing = client.list(resource, {
        namespace,
        labelSelector: `owner=helm,name=${release.name}`,
        metadataOnly: true,
      });
      // A refusal leaves no doubt in a place other than the one where the record is known or expected to be.
      const isUnlikely =
        (namespace !== expected && namespace !== undefined) || (resource === CONFIG_MAPS && !!storageNamespace);
      const found = (await ignoreCodes(isUnlikely ? [403] : [], listing)) ?? [];
      found.sort((a, b) => numberOf(b) - numberOf(a));
      for (const place of new Set(found.map(({ metadata }) => metadata.namespace ?? ''))) {
        const revisions = found.filter(({ metadata }) => metadata.namespace === place) as HelmRecord['revisions'];
        const newest = await readRevision(client, resource, revisions[0]);
        // Flux may keep here the record of a release that has the same name, and deploys to another namespace.
        if (!newest || newest.namespace === release.namespace) return { resource, namespace: place, revisions, newest };
      }
    }
  }
  return undefined;
}

export async function readRevision(
  client: KubeClient,
  resource: Resource,
  { metadata }: KubeObject,
): Promise<Revision | undefined> {
  const stored = await client.get(resource, metadata);
  return stored && decodeRevision(stored);
}

export function retiredSelector({ name }: ReleaseName): string {
  return `owner=${RETIRED}helm,name=${name}`;
}

/**
 * Copies a revision to a Secret that Helm ignores. Returns false if another Secret is in the way, which is then left as
 * it is. A copy from an earlier attempt is brought up to date.
 */
export async function copyRevision(client: KubeClient, stored: KubeObject): Promise<boolean> {
  const { name, namespace, labels, annotations, uid = '' } = stored.metadata;
  const copy = {
    apiVersion: 'v1',
    kind: 'Secret',
    type: `${RETIRED}helm.sh/release.v1`,
    metadata: {
      name: RETIRED + name,
      namespace,
      labels: { ...labels, owner: `${RETIRED}helm` },
      annotations: { ...annotations, [COPY_OF]: uid },
    },
    data: { release: encodedRevisionIn(stored).toString('base64') },
  };
  if (await ignoreCodes([409], client.create(SECRETS, copy))) return true;
  const existing = await client.get(SECRETS, copy.metadata);
  if (textAt(existing, 'data', 'release') === copy.data.release) return true;
  if (existing === undefined || annotationOf(existing, COPY_OF) !== uid) return false;
  const { resourceVersion } = existing.metadata;
  await client.update(SECRETS, { ...copy, metadata: { ...copy.metadata, resourceVersion } });
  return true;
}
