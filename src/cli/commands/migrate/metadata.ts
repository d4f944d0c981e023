import type { ObjectMeta } from '../../../api/object.ts';
import { objectName } from '../../../api/spec/fields.ts';
import { SERVER_METADATA } from '../../../apply/plan/normalise.ts';
import type { Field } from './field.ts';

/** Tools write these keys for themselves. A copied ownership key would make the old tool prune the App. */
const BOOKKEEPING = [
  /^kubectl\.kubernetes\.io\/last-applied-configuration$/,
  /^kapp\.k14s\.io\/(app|association|identity|original|original-diff-md5)$/,
  /^(kustomize|helm)\.toolkit\.fluxcd\.io\/(name|namespace)$/,
  /^reconcile\.fluxcd\.io\//,
  /^argocd\.argoproj\.io\/(tracking-id|instance|refresh)$/,
];
const OF_OLD_TOOLS = /^([^/]*\.)?(k14s\.io|carvel\.dev|fluxcd\.io|argoproj\.io)\/|^app\.kubernetes\.io\/instance$/;
/** Ordering annotations are kept, because a parent App honours them. */
const ORDER = /^(argocd\.argoproj\.io\/sync-wave$|kapp\.k14s\.io\/change-(group|rule))/;
const LABEL_VALUE = /^[a-z0-9]([-\w.]{0,61}[a-z0-9])?$/i;

export function labelsAndAnnotationsOf(metadata: Field): Pick<ObjectMeta, 'labels' | 'annotations'> {
  for (const key of [...SERVER_METADATA, 'name', 'namespace', 'finalizers']) metadata.at(key).take();
  metadata.at('ownerReferences').drop('that owner undoes changes to the old object, so stop it first');
  const labels = copyValid(metadata.at('labels'), LABEL_VALUE);
  return { labels, annotations: copyValid(metadata.at('annotations'), /^/) };
}

function copyValid(field: Field, form: RegExp): Record<string, string> | undefined {
  const entries: [string, string][] = [];
  for (const key of field.keys()) {
    const value = field.at(key).text() ?? '';
    if (BOOKKEEPING.some((pattern) => pattern.test(key))) continue;
    if (OF_OLD_TOOLS.test(key) && !ORDER.test(key)) field.at(key).note('is left out: it is for the old tool');
    else if (!isKey(key) || (value !== '' && !form.test(value))) field.at(key).note('is left out: it is not valid');
    else entries.push([key, value]);
  }
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function isKey(key: string): boolean {
  const slash = key.indexOf('/');
  return LABEL_VALUE.test(key.slice(slash + 1)) && (slash < 0 || objectName.safeParse(key.slice(0, slash)).success);
}
