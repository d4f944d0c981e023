import { groupOf, kindKeyOf, kindKey, type GroupKind } from '../api/object.ts';
import type { KubeClient } from './client.ts';
import type { Resource } from './resources.ts';

const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json';

export interface ServedResource extends Resource {
  hasStatus: boolean;
  /** Whether objects can be listed and deleted, unlike those of computed kinds such as metrics. */
  stored: boolean;
  shortNames?: string[];
  categories?: string[];
}

export interface DiscoveryList {
  kind: string;
  items: {
    metadata: { name?: string };
    versions: { version: string; freshness?: string; resources?: DiscoveredResource[] }[];
  }[];
}

export interface DiscoveredResource {
  resource: string;
  responseKind?: { kind: string };
  scope: string;
  verbs?: string[];
  shortNames?: string[];
  categories?: string[];
  subresources?: { subresource: string }[];
}

/** What an API server served at one moment. */
export class ApiResources {
  readonly groupVersions: string[] = [];
  /** Groups whose aggregated API server is unavailable, so that their kinds are unknown. */
  readonly unavailableGroups = new Set<string>();
  /** The versions of each kind, the preferred one first. */
  private readonly kinds = new Map<string, ServedResource[]>();

  constructor(lists: readonly DiscoveryList[]) {
    for (const { metadata, versions } of lists.flatMap((list) => list.items)) {
      for (const { version, freshness, resources = [] } of versions) {
        const apiVersion = metadata.name ? `${metadata.name}/${version}` : version;
        this.groupVersions.push(apiVersion);
        if (freshness === 'Stale') this.unavailableGroups.add(groupOf(apiVersion));
        for (const resource of resources) this.add(apiVersion, resource);
      }
    }
  }

  versionsOf(kind: GroupKind): readonly ServedResource[] {
    return this.kinds.get(kindKey(kind)) ?? [];
  }

  find(apiVersion: string, kind: string): ServedResource | undefined {
    return this.versionsOf({ group: groupOf(apiVersion), kind }).find((served) => served.apiVersion === apiVersion);
  }

  preferredVersions(): ServedResource[] {
    return [...this.kinds.values()].flatMap((versions) => versions.slice(0, 1));
  }

  private add(apiVersion: string, discovered: DiscoveredResource): void {
    const { resource, responseKind, scope, verbs = [], subresources, shortNames, categories } = discovered;
    if (!responseKind?.kind) return;
    const served: ServedResource = {
      apiVersion,
      kind: responseKind.kind,
      plural: resource,
      namespaced: scope === 'Namespaced',
      hasStatus: subresources?.some(({ subresource }) => subresource === 'status') ?? false,
      stored: verbs.includes('list') && verbs.includes('delete'),
      shortNames,
      categories,
    };
    this.kinds.set(kindKeyOf(served), [...(this.kinds.get(kindKeyOf(served)) ?? []), served]);
  }
}

/** One cluster's discovery cache, shared by all its Apps and refreshed on demand. */
export class Discovery {
  private last?: { apis: Promise<ApiResources>; at: number };
  private next?: Promise<ApiResources>;
  private lastVersion?: { version: string; at: number };

  constructor(private readonly client: KubeClient) {}

  /** The served resources, as requested at most `maxAgeMs` ago. */
  apis(maxAgeMs = Infinity): Promise<ApiResources> {
    if (this.last !== undefined && performance.now() - this.last.at < maxAgeMs) return this.last.apis;
    const attempt = { apis: this.read(), at: performance.now() };
    this.last = attempt;
    attempt.apis.catch(() => {
      if (this.last === attempt) this.last = undefined;
    });
    return attempt.apis;
  }

  /** The served resources, as requested after this call. The calls that come during one request share the next. */
  newestApis(): Promise<ApiResources> {
    return (this.next ??= Promise.allSettled([this.last?.apis]).then(() => {
      this.next = undefined;
      return this.apis(0);
    }));
  }

  /** For concluding that a kind is absent. Checks readiness first, since a starting server omits custom kinds. */
  async completeApis(): Promise<ApiResources> {
    await this.client.text({ method: 'GET', path: '/readyz' });
    return this.apis(0);
  }

  async version(maxAgeMs: number): Promise<string> {
    if (this.lastVersion === undefined || performance.now() - this.lastVersion.at >= maxAgeMs) {
      const { gitVersion } = await this.client.request<{ gitVersion: string }>({ method: 'GET', path: '/version' });
      this.lastVersion = { version: gitVersion, at: performance.now() };
    }
    return this.lastVersion.version;
  }

  private async read(): Promise<ApiResources> {
    const lists = await Promise.all(
      ['/api', '/apis'].map((path) =>
        this.client.request<DiscoveryList>({ method: 'GET', path, headers: { accept: AGGREGATED } }),
      ),
    );
    if (lists.some(({ kind }) => kind !== 'APIGroupDiscoveryList')) {
      throw new Error('the API server does not offer aggregated discovery, which came with Kubernetes 1.30');
    }
    return new ApiResources(lists);
  }
}
