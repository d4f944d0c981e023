import type { JsonMap } from '../../../api/json.ts';
import type { Field } from './field.ts';

/** An App before it is checked. Its spec may hold fields that are undefined. */
export interface Draft {
  namespace: string | undefined;
  spec: JsonMap;
}

export interface Surroundings {
  /** The old object's. */
  name: string;
  namespace: string | undefined;
  /** For an old object that names no account. */
  account: string;
  /** Another object of the input. What is not read of its spec is reported too. */
  open(kind: string, namespace: string | undefined, name: string): Field | undefined;
}

export type Converter = (object: Field, surroundings: Surroundings) => Draft;

export function unlessEmpty<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? items : undefined;
}

export function newAccount(field: Field, { account }: Surroundings): JsonMap {
  field.remark(`names no account, so the App acts as ${account}. Give that account the rights to deploy.`);
  return { serviceAccountName: account };
}

export function newKubeconfig(field: Field, { name }: Surroundings): JsonMap {
  field.take();
  field.remark(`is another cluster. Put a kubeconfig for it in the Secret ${name}-kubeconfig, under the key value.`);
  return { cluster: { kubeconfigSecretRef: { name: `${name}-kubeconfig` } } };
}

export function isSshUrl(url: string): boolean {
  return !/^https?:\/\//i.test(url);
}
