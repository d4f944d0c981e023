import { marksOf } from '../api/marks.ts';
import type { KubeObject } from '../api/object.ts';

/** `app.kubernetes.io/managed-by` proves nothing: charts write it themselves, whoever applies them. */
const DEPLOYER_MARKS: Readonly<Record<string, readonly string[]>> = {
  Flux: ['kustomize.toolkit.fluxcd.io/name', 'helm.toolkit.fluxcd.io/name'],
  Helm: ['meta.helm.sh/release-name'],
  'Argo CD': ['argocd.argoproj.io/tracking-id', 'argocd.argoproj.io/instance'],
  kapp: ['kapp.k14s.io/app'],
};

export function otherDeployerOf(object: KubeObject): string | undefined {
  const marks = marksOf(object);
  const marked = Object.entries(DEPLOYER_MARKS).find(([, names]) => names.some((name) => name in marks));
  if (marked !== undefined) return marked[0];
  // Argo CD's older tracking label is common in manifests anyway, so the field manager is checked instead.
  const byArgo = object.metadata.managedFields?.some((entry) => entry.manager === 'argocd-controller');
  return byArgo ? 'Argo CD' : undefined;
}
