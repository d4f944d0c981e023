import type { DiscoveredResource, DiscoveryList } from '../../kube/discovery.ts';
import type { ChartApis, CrdKind } from '../../render/request.ts';

/**
 * Corrects the discovery documents that one run of helm reads. The kinds of the chart's own CRDs count as served, and
 * so does an aggregated API that does not answer, which helm would take for absent.
 */
export class HelmDiscovery {
  /** The group versions that the API server listed as stale. */
  readonly unavailable = new Set<string>();

  constructor(private readonly chart: ChartApis) {}

  /** Changes the aggregated document of `/apis` in place. helm builds `.Capabilities.APIVersions` from it. */
  correctGroups({ items }: DiscoveryList): void {
    for (const { metadata, versions } of items) {
      for (const entry of versions.filter(({ freshness }) => freshness === 'Stale')) {
        this.unavailable.add(`${metadata.name}/${entry.version}`);
        entry.freshness = 'Current';
        // The API server may have forgotten the kinds, so any kind that the chart names may be one of them.
        if (!entry.resources?.length) entry.resources = [...this.chart.kindNames].map((kind) => discovered(kind));
      }
    }
    for (const { apiVersion, kind, plural } of this.chart.crds) {
      const [name, version = ''] = apiVersion.split('/');
      const group = findOrAdd(items, ({ metadata }) => metadata.name === name, { metadata: { name }, versions: [] });
      const entry = findOrAdd(group.versions, (known) => known.version === version, { version });
      findOrAdd((entry.resources ??= []), ({ resource }) => resource === plural, discovered(kind, plural));
    }
  }

  /** The chart's own kinds in one group version, as entries of an APIResourceList. `lookup` reads that list. */
  resourcesAt(path: string): { name: string; kind: string; namespaced: boolean }[] {
    const isHere = ({ apiVersion }: CrdKind): boolean => path === `/apis/${apiVersion}`;
    return this.chart.crds.filter(isHere).map(({ plural, kind, namespaced }) => ({ name: plural, kind, namespaced }));
  }
}

/** Capabilities use only the kind of an entry. */
function discovered(kind: string, resource = kind.toLowerCase()): DiscoveredResource {
  return { resource, responseKind: { kind }, scope: 'Namespaced' };
}

function findOrAdd<T>(list: T[], matches: (item: T) => boolean, fresh: T): T {
  const found = list.find(matches);
  if (found === undefined) list.push(fresh);
  return found ?? fresh;
}
