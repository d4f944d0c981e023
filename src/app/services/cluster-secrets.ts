// The Secrets that a `clusters` entry of `valuesFrom` chooses from.
import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../../api/failure.ts';
import { LABEL } from '../../api/marks.ts';
import type { ObjectMeta } from '../../api/object.ts';
import { dataOf } from '../../api/references.ts';
import { clusterOf, withoutCopies } from '../../fetch/generators/cluster-metadata.ts';
import { problem } from '../../fetch/problem.ts';
import { mapInSlices } from '../../host/concurrency.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ApiError, hasCode } from '../../kube/errors.ts';
import { SECRETS } from '../../kube/resources.ts';

export type ClusterSecrets = readonly ObjectMeta[] | Failure;

/** A refusal is returned and not thrown, since a rollback and a teardown do without the list. */
export async function listClusterSecrets(client: KubeClient, namespace: string): Promise<ClusterSecrets> {
  try {
    const secrets = await client.list(SECRETS, { namespace, labelSelector: LABEL.cluster });
    return await mapInSlices(secrets, (secret) => reduced(withoutCopies(secret.metadata, dataOf(secret).data)));
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const hint = hasCode(error, 403) ? 'Grant the right to list Secrets there.' : 'Check the API server.';
    return problem('ClustersNotListed', `cannot list the Secrets in ${namespace}: ${error.message}`, hint);
  }
}

/** Whether a watch's report of any Secret of the namespace makes a list outdated. */
export function outdates(secret: ObjectMeta, deleted: boolean, listed: ClusterSecrets): boolean {
  const now = deleted || secret.labels?.[LABEL.cluster] === undefined ? undefined : reduced(secret);
  const before = listed instanceof Failure ? undefined : listed.find(({ name }) => name === secret.name);
  return !isDeepStrictEqual(before, now);
}

/** No annotation that copies the data stays in memory. A selector may name any label. */
function reduced(secret: ObjectMeta): ObjectMeta {
  const { name, labels, deletionTimestamp } = secret;
  return { name, labels, annotations: clusterOf(secret).annotations, deletionTimestamp };
}
