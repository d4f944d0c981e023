import { textAt } from '../../../../api/json.ts';
import { groupOf, kindKey, kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { CRD_KIND } from '../../../../apply/protection.ts';
import { CLUSTER_SCOPED } from '../../../local/cluster-scoped.ts';

/** For each well-known API group, the kinds that have no namespace. */
const CLUSTER_KINDS = new Map(
  Object.entries({
    ...CLUSTER_SCOPED,
    apps: '',
    autoscaling: '',
    batch: '',
    'coordination.k8s.io': '',
    'discovery.k8s.io': '',
    policy: '',

    'autoscaling.k8s.io': '',
    'bitnami.com': '',
    'cert-manager.io': 'ClusterIssuer',
    'external-secrets.io': 'ClusterExternalSecret ClusterPushSecret ClusterSecretStore',
    'gateway.networking.k8s.io': 'GatewayClass',
    'helm.toolkit.fluxcd.io': '',
    'keda.sh': 'ClusterTriggerAuthentication',
    'monitoring.coreos.com': '',
    'networking.istio.io': '',
    'postgresql.cnpg.io': 'ClusterImageCatalog',
    'snapshot.storage.k8s.io': 'VolumeSnapshotClass VolumeSnapshotContent',
    'traefik.io': '',
  }),
);

export interface KindFacts {
  group: string;
  /** `*` if the plural is not known. */
  resource: string;
  isNamespaced: boolean;
  isGuess: boolean;
}

/** The resource and the scope of kinds, without a cluster to ask. */
export class Kinds {
  private readonly defined = new Map<string, KindFacts>();
  private readonly groups = new Set<string>();

  /** The CRDs among `objects` come before what is well known. */
  constructor(objects: Iterable<KubeObject>) {
    for (const object of objects) {
      if (kindKeyOf(object) !== CRD_KIND) continue;
      const [group = '', scope] = ['group', 'scope'].map((key) => textAt(object, 'spec', key));
      const [kind, resource] = ['kind', 'plural'].map((key) => textAt(object, 'spec', 'names', key));
      if (kind === undefined || resource === undefined || !group.includes('.')) continue;
      this.defined.set(kindKey({ group, kind }), {
        group,
        resource,
        isNamespaced: scope !== 'Cluster',
        isGuess: false,
      });
      this.groups.add(group);
    }
  }

  /** Whether a cluster of this repository is likely to serve the group. */
  has(group: string): boolean {
    return CLUSTER_KINDS.has(group) || this.groups.has(group);
  }

  of(object: Pick<KubeObject, 'apiVersion' | 'kind'> & { metadata?: { namespace?: string } }): KindFacts {
    const { kind } = object;
    const group = groupOf(object.apiVersion);
    const defined = this.defined.get(kindKey({ group, kind }));
    if (defined !== undefined) return defined;
    const known = CLUSTER_KINDS.get(group);
    if (known !== undefined) {
      const isNamespaced = !known.split(' ').includes(kind);
      return { group, resource: pluralOf(kind), isNamespaced, isGuess: false };
    }
    // kustomize gives a namespace to every kind that it does not know, so the name counts too.
    const isNamespaced = !!object.metadata?.namespace && !/^Cluster.|Class$|Clusterwide/.test(kind);
    return { group, resource: isNamespaced ? '*' : pluralOf(kind), isNamespaced, isGuess: !isNamespaced };
  }
}

function pluralOf(kind: string): string {
  const word = kind.toLowerCase();
  if (word === 'endpoints') return word;
  return /(s|x|ch|sh)$/.test(word) ? `${word}es` : `${word.replace(/(?<![aeiou])y$/, 'ie')}s`;
}
