import { numberAt } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ApiError, ignoreCodes, UnreachableError } from '../../kube/errors.ts';
import { pathOf } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import type { Target } from '../object/task.ts';

const METADATA_EVENTS = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json';
/** A watch sends past changes at once, but does not say when it has sent them all. */
const REPLAY_SECONDS = 3;

/** Reads metadata as the agent, or else as the App. Undefined if neither may. */
export async function readAsEither<T>(
  { cluster, client, signal }: ApplyContext,
  read: (client: KubeClient) => Promise<T>,
): Promise<T | undefined> {
  return (await ignoreCodes([403], read(cluster.client.with({ signal })))) ?? ignoreCodes([403], read(client));
}

/** The resource version from which `findCreatedSince` can later look for this object. */
export function currentVersion({ context, resource, planned: { id } }: Target): Promise<string | undefined> {
  const options = { namespace: id.namespace, fieldSelector: `metadata.name=${id.name}`, metadataOnly: true };
  return readAsEither(context, async (client) => {
    for await (const { resourceVersion } of client.pages(resource, options)) return resourceVersion;
    return undefined;
  });
}

/**
 * Asks the API server's recent history whether an object was created after `resourceVersion`, although it may have gone
 * since. The result has its UID if so. Undefined if the history no longer reaches back that far, or may not be read.
 */
export function findCreatedSince(
  { context, resource, planned: { id } }: Target,
  resourceVersion: string,
): Promise<{ uid?: string } | undefined> {
  const query = {
    watch: 'true',
    resourceVersion,
    fieldSelector: `metadata.name=${id.name}`,
    timeoutSeconds: `${REPLAY_SECONDS}`,
  };
  const path = pathOf(resource, { namespace: id.namespace });
  const replay = async (client: KubeClient): Promise<{ uid?: string }> => {
    const started = performance.now();
    const lines = await client.text({ method: 'GET', path, query, headers: { accept: METADATA_EVENTS } });
    for (const line of lines.split('\n').filter(Boolean)) {
      const { type, object } = JSON.parse(line) as { type: string; object: KubeObject };
      if (type === 'ERROR') throw new ApiError(numberAt(object, 'code') ?? 500, object);
      if (type === 'ADDED') return { uid: object.metadata.uid };
    }
    if (performance.now() - started >= REPLAY_SECONDS * 1000) return {};
    throw new UnreachableError(client.transport.origin, 'a watch ended early');
  };
  return ignoreCodes([410], readAsEither(context, replay));
}
