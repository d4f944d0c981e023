import { kindKeyOf, type KubeObject } from '../api/object.ts';
import type { KubeClient, ListOptions } from '../kube/client.ts';
import type { ApiResources } from '../kube/discovery.ts';
import { ApiError, isOutage } from '../kube/errors.ts';
import type { Lister } from '../kube/lists.ts';
import type { Resource } from '../kube/resources.ts';
import { isApp } from './kinds.ts';

export const PARALLEL_LISTS = 8;

const AND = new Intl.ListFormat('en-GB');

/** Lists objects with the user's rights. A refused list does not throw, and is recorded in `gaps`. */
export class ClusterReader {
  private readonly notes = new Set<string>();
  private readonly forbidden = new Map<string | undefined, Set<string>>();
  private readonly unlisted = new Set<string>();

  constructor(
    /** For what cannot be listed. The page does not see changes to what is read with it. */
    readonly client: KubeClient,
    readonly lister: Lister,
    readonly apis: ApiResources,
  ) {}

  get gaps(): string[] {
    const refusals = [...this.forbidden].map(([namespace, plurals]) => {
      const place = namespace ? ` in the namespace ${namespace}` : '';
      return `You may not list ${AND.format([...plurals].sort())}${place}.`;
    });
    return [...refusals.sort(), ...this.notes];
  }

  addGap(gap: string): void {
    this.notes.add(gap);
  }

  /** Whether a list of this kind has left a gap. */
  hasGap(resource: Resource): boolean {
    return this.unlisted.has(kindKeyOf(resource));
  }

  /**
   * Returns undefined if the server refuses or fails. With `quiet`, a refusal is not recorded as a gap. A failure for
   * Apps throws, since nothing can be said without them.
   */
  async list<T extends KubeObject = KubeObject>(
    resource: Resource,
    options: ListOptions,
    quiet = false,
  ): Promise<readonly T[] | undefined> {
    try {
      return (await this.lister(resource, options)) as T[];
    } catch (error) {
      if (!(error instanceof ApiError) || error.code === 401 || (isOutage(error) && isApp(resource))) throw error;
      // The kind is gone, and its objects with it.
      if (error.code === 404) return [];
      if (quiet && !isOutage(error)) return undefined;
      this.unlisted.add(kindKeyOf(resource));
      const namespace = resource.namespaced ? options.namespace : undefined;
      if (error.code === 403) {
        this.forbidden.set(namespace, (this.forbidden.get(namespace) ?? new Set<string>()).add(resource.plural));
      } else this.addGap(`The ${resource.plural} cannot be listed: ${error.message}`);
      return undefined;
    }
  }
}
