import type { JsonMap } from '../../../api/json.ts';
import type { Field } from './field.ts';

/** An App before validation. Fields of its spec may be undefined. */
export interface Draft {
  namespace: string | undefined;
  spec: JsonMap;
}

export interface ConversionContext {
  /** The name and namespace of the old object. */
  name: string;
  namespace: string | undefined;
  /** The service account to use if the old object names none. */
  account: string;
  /** Returns the spec of another input object. Its unread fields are reported too. */
  open(kind: string, namespace: string | undefined, name: string): Field | undefined;
}

export type Converter = (object: Field, context: ConversionContext) => Draft;

export function unlessEmpty<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? items : undefined;
}

export function newAccount(field: Field, { account }: ConversionContext): JsonMap {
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
