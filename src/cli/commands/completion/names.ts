import { instanceKinds, referenceOf } from '../../../client/kinds.ts';
import { APPS, NAMESPACES, type Resource } from '../../../kube/resources.ts';
import { selectionOf } from '../../cluster/selection.ts';
import { withCluster } from '../../cluster/target.ts';
import type { NamespaceFlags } from '../../flags.ts';
import type { Names } from './candidates.ts';

export function namesInCluster(wanted: Names, flags: NamespaceFlags): Promise<string[]> {
  return withCluster(flags, async (cluster) => {
    const { client, discovery, namespace } = cluster;
    const namesOf = async (resource: Resource): Promise<string[]> => {
      const objects = await client.list(resource, { namespace, metadataOnly: true }).catch(() => []);
      return objects.map(({ metadata }) => metadata.name);
    };
    if (wanted === 'namespaces') return namesOf(NAMESPACES);
    if (typeof wanted === 'object') {
      const { resources, mixed } = await selectionOf(cluster, wanted.ofKind);
      return mixed || resources[0] === undefined ? [] : namesOf(resources[0]);
    }
    const [apps, kinds] = await Promise.all([namesOf(APPS), discovery.apis().then(instanceKinds)]);
    if (wanted === 'kinds') return ['apps', 'instances', 'definitions', ...kinds.map(({ plural }) => plural), ...apps];
    const references = kinds.map(async (kind) => (await namesOf(kind)).map((name) => referenceOf({ ...kind, name })));
    return [...apps, ...(await Promise.all(references)).flat()];
  });
}
