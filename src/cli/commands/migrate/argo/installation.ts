// Tells what an Application deploys where its chart cannot be rendered.
import { listAt, textAt } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { below } from '../../../../render/paths.ts';
import { embeddedIn, embeddedInFile } from './embedded.ts';
import { ARGO_KINDS, deploys, folderOf, sourcesOf, TEMPLATE_OF_ARGO, type Repository } from './repository.ts';

const PART_OF_ARGO = /^(CustomResourceDefinition applications\.argoproj\.io|ConfigMap argocd-cm|ArgoCD .*)$/;
const ARGO_MANIFESTS = /argoproj\/argo-cd\b.*manifests|\/charts\/argo-cd$/m;

/** Whether the Application deploys Argo CD itself. `objects` are undefined if it cannot be rendered. */
export function installsArgo(
  application: KubeObject,
  objects: readonly KubeObject[] | undefined,
  repository: Repository,
): boolean {
  if (objects !== undefined) return objects.some(({ kind, metadata }) => PART_OF_ARGO.test(`${kind} ${metadata.name}`));
  return referencesOf(application, repository).some((text) => namesChart(text, 'argo-cd') || ARGO_MANIFESTS.test(text));
}

/** Whether a rule of `ignoreDifferences` is for Argo CD's own kinds. */
export function isForArgo(rule: unknown): boolean {
  return textAt(rule, 'group') === 'argoproj.io' && ARGO_KINDS.includes(textAt(rule, 'kind') ?? '');
}

export function mayGiveApplications(application: KubeObject, repository: Repository): boolean {
  const sources = sourcesOf(application);
  const isElsewhere = sources.every((source) => folderOf(source, repository) === undefined);
  return (
    (isElsewhere &&
      !installsArgo(application, undefined, repository) &&
      listAt(application, 'spec', 'ignoreDifferences').some(isForArgo)) ||
    sources.some(({ helm }) => embeddedIn(helm).some(deploys)) ||
    textsOf(application, repository, /^(values|kustomization)\.ya?ml$/).some((text) =>
      embeddedInFile(text).some(deploys),
    ) ||
    referencesOf(application, repository).some((text) => namesChart(text, 'argocd-apps')) ||
    textsOf(application, repository, /^templates\//).some((text) => TEMPLATE_OF_ARGO.test(text))
  );
}

/** The texts that name the charts and the remote manifests of an Application. */
function referencesOf(application: KubeObject, repository: Repository): string[] {
  const own = sourcesOf(application).map(
    (one) => `name: ${textAt(one, 'chart')}\n${textAt(one, 'repoURL')}/${textAt(one, 'path')}`,
  );
  return [...own, ...textsOf(application, repository, /(Chart|requirements|kustomization)\.ya?ml$/)];
}

function namesChart(text: string, chart: string): boolean {
  return new RegExp(`\\bname: *["']?${chart}(?![\\w-])`).test(text);
}

function textsOf(application: KubeObject, repository: Repository, paths: RegExp): string[] {
  const folders = sourcesOf(application).flatMap((source) => folderOf(source, repository) ?? []);
  return [...repository.texts].flatMap(([path, text]) =>
    folders.some((folder) => paths.test(below(folder, path) ?? '')) ? text : [],
  );
}
