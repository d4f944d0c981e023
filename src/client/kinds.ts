import type { App } from '../api/app.ts';
import { groupOf, kindKeyOf, type KubeObject } from '../api/object.ts';
import { suggest } from '../host/suggest.ts';
import type { ApiResources } from '../kube/discovery.ts';
import { APPS, type Resource } from '../kube/resources.ts';

export function notInstalled(): Error {
  return new Error(`Towline is not installed in this cluster. Install it with: ${suggest('towline', 'install')}`);
}

export function assertInstalled(apis: ApiResources, { apiVersion, kind } = APPS): void {
  if (apis.find(apiVersion, kind) !== undefined) return;
  if (!apis.unavailableGroups.has(groupOf(apiVersion))) throw notInstalled();
  throw new Error(`the API server cannot say now which kinds ${apiVersion} has`);
}

/** Takes an object or a resource. */
export function isApp(typed: Pick<KubeObject, 'apiVersion' | 'kind'>): typed is App {
  return typed.apiVersion === APPS.apiVersion && typed.kind === APPS.kind;
}

/** PredefinedApp, and the kind of each definition. */
export function instanceKinds(apis: ApiResources): Resource[] {
  return apis.preferredVersions().filter((one) => one.namespaced && one.categories?.includes('towline') && !isApp(one));
}

/** App or the kind of an instance, by a name such as `App.towline.dev`. */
export function appKindNamed(apis: ApiResources, kind: string): Resource | undefined {
  return [APPS, ...instanceKinds(apis)].find((one) => kindKeyOf(one) === kind);
}

/** The `KIND/NAME` form in which commands take an instance. */
export function referenceOf({ kind, name }: { kind: string; name: string }): string {
  return `${kind.toLowerCase()}/${name}`;
}
