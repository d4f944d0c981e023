import type { JsonMap } from '../../../api/json.ts';
import { describeObject, type KubeObject } from '../../../api/object.ts';
import type { Field } from './field.ts';

/** The namespace of the Apps in a written tree, and of their accounts. No pod runs there. */
export const APPS_NAMESPACE = 'towline-apps';
/** The most entries that an App's `dependsOn` may have. */
export const MAX_DEPENDENCIES = 64;

export interface ObjectName {
  kind: string;
  name: string;
  namespace: string | undefined;
}

/** A Secret or ConfigMap that an App's spec names, and that is not simply the one in the draft's namespace. */
export interface Need {
  kind: 'Secret' | 'ConfigMap';
  /** Its name in the spec. */
  name: string;
  /** The object to copy. Without it, the user has to make one, and `note` says how. */
  from?: { name: string; namespace: string | undefined };
  /** The only keys of the copy, each with its key in the original. By default all keys are copied. */
  keys?: Record<string, string>;
  note?: string;
}

/** An App before validation. Fields of its spec may be undefined. */
export interface Draft {
  namespace: string | undefined;
  spec: JsonMap;
  /** The App's name, if it is not that of the old object. */
  name?: string;
  /** The fields below count only in a checkout. */
  needs?: Need[];
  /** The old objects whose Apps this App waits for. They replace `spec.dependsOn`. */
  after?: ObjectName[];
  /** The Secrets and ConfigMaps that the checkout gives the App, so that it can be rendered. */
  given?: KubeObject[];
  /** The namespaces that the old tool created if they were missing, with any labels and annotations. */
  createsNamespaces?: KubeObject['metadata'][];
  /** Where the HelmRelease that the App takes over is, and where Helm keeps its record. */
  helmRelease?: { namespace: string; storageNamespace: string };
  /** The account that this App's children name, which is written even if they cannot be rendered. */
  childAccount?: {
    name: string;
    namespace: string;
    /** A later child may deploy to a namespace that none does today. */
    anyNamespace?: boolean;
  };
  /** The only namespaces that the old tool let it deploy to. They bound its account, or for a parent that of its children. */
  allowedNamespaces?: string[];
}

export interface ConversionContext {
  /** The name and namespace of the old object. */
  name: string;
  namespace: string | undefined;
  /** The service account to use if the old object names none. In a checkout, each App gets its own later. */
  account: string | undefined;
  /** Returns the spec of another input object. Its unread fields are reported too. */
  open(kind: string, namespace: string | undefined, name: string): Field | undefined;
}

export type Converter = (object: Field, context: ConversionContext) => Draft;

export function titleOf(from: ObjectName): string {
  return describeObject({ ...from, namespace: from.namespace ?? '' });
}

export function unlessEmpty<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? items : undefined;
}

export function newAccount(field: Field, { account }: ConversionContext): JsonMap {
  if (account === undefined) return {};
  field.note(`names no account, so the App acts as ${account}. Give that account the rights to deploy.`);
  return { serviceAccountName: account };
}

export function newKubeconfig(field: Field, { name }: ConversionContext): JsonMap {
  field.take();
  field.note(`is another cluster. Put a kubeconfig for it in the Secret ${name}-kubeconfig, under the key value.`);
  return { cluster: { kubeconfigSecretRef: { name: `${name}-kubeconfig` } } };
}

export function isSshUrl(url: string): boolean {
  return !/^https?:\/\//i.test(url);
}
