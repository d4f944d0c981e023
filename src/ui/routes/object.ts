import type { App } from '../../api/app.ts';
import type { Instance } from '../../api/definition.ts';
import { inspect, nodesNamed } from '../../client/inspection.ts';
import { appKindNamed } from '../../client/kinds.ts';
import { containersOf, podsOf } from '../../client/logs/containers.ts';
import { readManifests } from '../../client/manifest/manifests.ts';
import type { ClusterReader } from '../../client/reader.ts';
import { maskedMessages } from '../../client/view/masking.ts';
import { mayHavePods } from '../../client/view/tree.ts';
import { named } from '../../kube/lists.ts';
import type { ObjectUpdate } from '../protocol.ts';
import type { Feed, PageRequest } from '../route.ts';

/** The App or instance that a query names. */
export async function readTarget(reader: ClusterReader, query: URLSearchParams): Promise<App | Instance | undefined> {
  const [kind, namespace, name] = ['kind', 'namespace', 'name'].map((field) => query.get(field));
  const resource = appKindNamed(reader.apis, kind ?? '');
  if (!resource || !namespace || !name) return undefined;
  return (await reader.list<App | Instance>(resource, named({ namespace, name })))?.[0];
}

/** The query's `object` is looked up among the App's own objects, and never asked of the cluster by its name alone. */
export function objectFeed({ query }: PageRequest): Feed {
  const reference = query.get('object');
  return async (reader): Promise<ObjectUpdate> => {
    const target = await readTarget(reader, query);
    const found = target && (await inspect(reader, target));
    const [node] = found && reference ? nodesNamed(found.nodes, reference) : [];
    if (!target || !found || (reference && node === undefined)) return { gaps: reader.gaps };
    const pods = podsOf(found, node ? [node] : found.nodes);
    const names = new Set(pods.flatMap((pod) => containersOf(pod).map(({ name }) => name)));
    const containers = node === undefined || names.size > 0 || mayHavePods(node) ? [...names] : undefined;
    if (node === undefined) return { object: { containers }, gaps: reader.gaps };
    const { redaction, refused } = found.secrets;
    const messages = { objects: [node], events: [] };
    const redact = refused.size === 0 ? redaction.all : undefined;
    const [masked] = maskedMessages(messages, [...found.live.values()], [target], redact).objects;
    const showsManifests = containers === undefined || query.get('tab') === 'manifest';
    const manifests = showsManifests ? await readManifests(reader, found, node, query.has('unmasked')) : undefined;
    return { object: { node: masked, containers, manifests }, gaps: reader.gaps };
  };
}
