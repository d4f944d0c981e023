import { textAt } from '../../../../api/json.ts';
import { groupOf, idOf, kindKey, kindKeyOf, type GroupKind, type KubeObject } from '../../../../api/object.ts';
import { CRD_KIND } from '../../../../apply/protection.ts';
import { ApiResources, type ServedResource } from '../../../../kube/discovery.ts';
import { CLUSTER_SCOPED } from '../../../local/cluster-scoped.ts';

/** For a custom kind whose CRD no App renders, such as ClusterIssuer or GatewayClass. */
const LOOKS_CLUSTER_SCOPED = /^Cluster[A-Z]|.Class$/;

/** Stands in for a cluster's discovery. Both sides share one, so that an object has the same key on both. */
export class Kinds extends ApiResources {
  /** Rises whenever a CRD shows that objects were placed wrongly. */
  corrections = 0;
  private readonly defined = new Set<string>();
  private readonly namespaced = new Map<string, boolean>();

  constructor() {
    super([]);
  }

  learnFrom(objects: readonly { manifest: KubeObject }[]): void {
    for (const { manifest } of objects.filter((object) => kindKeyOf(object.manifest) === CRD_KIND)) {
      const spec = (...path: string[]): string => textAt(manifest, 'spec', ...path) ?? '';
      const key = kindKey({ group: spec('group'), kind: spec('names', 'kind') });
      if (this.defined.has(key)) continue;
      const namespaced = spec('scope') !== 'Cluster';
      if (this.namespaced.get(key) === !namespaced) this.corrections++;
      this.defined.add(key);
      this.namespaced.set(key, namespaced);
    }
  }

  hasCrd(manifest: KubeObject): boolean {
    return this.defined.has(kindKeyOf(manifest));
  }

  isNamespaced(id: GroupKind): boolean {
    const listed = Object.hasOwn(CLUSTER_SCOPED, id.group) ? CLUSTER_SCOPED[id.group] : undefined;
    const guess = !(listed?.split(' ').includes(id.kind) ?? LOOKS_CLUSTER_SCOPED.test(id.kind));
    const namespaced = this.namespaced.get(kindKey(id)) ?? guess;
    this.namespaced.set(kindKey(id), namespaced);
    return namespaced;
  }

  /** An object that is applied by hand, in the namespace that kubectl would take by default. */
  placedByHand(manifest: KubeObject): KubeObject {
    const namespace = this.isNamespaced(idOf(manifest)) ? manifest.metadata.namespace || 'default' : undefined;
    return { ...manifest, metadata: { ...manifest.metadata, namespace } };
  }

  override find(apiVersion: string, kind: string): ServedResource {
    const namespaced = this.isNamespaced({ group: groupOf(apiVersion), kind });
    return { apiVersion, kind, plural: '', namespaced, hasStatus: false, stored: true };
  }
}
