import { digestOf } from './json.ts';
import type { KubeObject, ObjectMeta } from './object.ts';
import type { AppSpecInput } from './spec/app.ts';
import type { AppStatus } from './status.ts';

export const GROUP = 'towline.dev';
export const APP_API_VERSION = `${GROUP}/v1alpha1`;
export const APP_KIND = `App.${GROUP}`;

export interface AppName {
  namespace: string;
  name: string;
}

/** An App as the API server stores it. */
export interface App extends KubeObject {
  metadata: ObjectMeta & AppName;
  spec: AppSpecInput;
  status?: AppStatus;
}

export function appKey({ namespace, name }: AppName): string {
  return `${namespace}/${name}`;
}

/** The digest of the fields of a spec that say what is rendered. */
export function specDigestOf(spec: AppSpecInput): string {
  const { fetch, values, valuesFrom, template, overlays, releaseName } = spec;
  const defaultNamespace = spec.defaultNamespace ?? spec.cluster?.namespace;
  return digestOf({ fetch, values, valuesFrom, template, overlays, defaultNamespace, releaseName }).slice(0, 12);
}

export function appNameFrom(folder: string): string {
  const words = folder.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  // Templates name Services after the App, and such a name starts with a letter.
  const name = words.join('-').replace(/^(?=\d)/, 'app-');
  return name.slice(0, 40).replace(/-$/, '') || 'app';
}
