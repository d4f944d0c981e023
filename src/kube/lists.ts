import type { KubeObject } from '../api/object.ts';
import type { KubeClient, ListOptions } from './client.ts';
import { pathOf, type Resource } from './resources.ts';

/** Lists objects. Code that reads through a Lister can run once, or be rerun on each change by `LiveLists`. */
export type Lister = (resource: Resource, options: ListOptions) => Promise<readonly KubeObject[]>;

export function listKey(resource: Resource, options: ListOptions): string {
  const { namespace, labelSelector, fieldSelector, metadataOnly = false } = options;
  return JSON.stringify([pathOf(resource, { namespace }), labelSelector, fieldSelector, metadataOnly]);
}

/** A Lister that requests each distinct list once. */
export function plainLister(client: KubeClient): Lister {
  const lists = new Map<string, Promise<KubeObject[]>>();
  return (resource, options) => {
    const key = listKey(resource, options);
    const list = lists.get(key) ?? client.list(resource, options);
    lists.set(key, list);
    return list;
  };
}

/** Selects one object by name, which RBAC allows under `resourceNames`. */
export function named({ namespace, name }: { namespace?: string; name: string }): ListOptions {
  return { namespace, fieldSelector: `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}` };
}
