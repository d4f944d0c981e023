import type { KubeObject } from '../api/object.ts';
import type { ListOptions } from '../kube/client.ts';
import type { ApiResources } from '../kube/discovery.ts';
import { ApiError } from '../kube/errors.ts';
import type { Lister } from '../kube/lists.ts';
import type { Resource } from '../kube/resources.ts';

export const PARALLEL_LISTS = 8;

const AND = new Intl.ListFormat('en-GB');

/** One look at a cluster with the user's own rights. It goes on without what it is refused, and notes that. */
export class Reading {
  private readonly notes = new Set<string>();
  private readonly refused = new Map<string | undefined, Set<string>>();

  constructor(
    private readonly lister: Lister,
    readonly catalogue: ApiResources,
  ) {}

  get gaps(): string[] {
    const refusals = [...this.refused].map(([namespace, plurals]) => {
      const place = namespace ? ` in the namespace ${namespace}` : '';
      return `You may not list ${AND.format([...plurals].sort())}${place}.`;
    });
    return [...refusals.sort(), ...this.notes];
  }

  note(gap: string): void {
    this.notes.add(gap);
  }

  /** Undefined if the server refuses. `quiet` is for a list that was only worth a try. */
  async list<T extends KubeObject = KubeObject>(
    resource: Resource,
    options: ListOptions,
    quiet = false,
  ): Promise<readonly T[] | undefined> {
    try {
      return (await this.lister(resource, options)) as T[];
    } catch (error) {
      if (!(error instanceof ApiError) || error.code === 401) throw error;
      // The kind is gone, and its objects with it.
      if (error.code === 404) return [];
      const namespace = resource.namespaced ? options.namespace : undefined;
      if (error.code === 403 && !quiet) {
        this.refused.set(namespace, (this.refused.get(namespace) ?? new Set<string>()).add(resource.plural));
      } else if (!quiet) this.note(`The ${resource.plural} cannot be listed: ${error.message}`);
      return undefined;
    }
  }
}
