// Makes the App for an Application of a checkout. An ApplicationSet's template takes the same way, with placeholders.
import { isMap, listAt, textAt, valueAt, type JsonMap } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { convert } from '../convert.ts';
import type { Conversion, ConvertedApp } from '../tool.ts';
import { fromArgo } from './application.ts';
import { isForArgo } from './installation.ts';
import { addLogins } from './logins.ts';
import { replacePlugin } from './plugins.ts';
import { ARGO_KINDS, sourcesOf, type Repository } from './repository.ts';

export const ARGO_NAMESPACE = 'argocd';

export type Outcome = Omit<Conversion, 'cluster'>;

export function appOf(written: KubeObject, repository: Repository): Outcome {
  const application = structuredClone(written);
  const notes = sourcesOf(application).flatMap((source, index) => {
    fillVariables(source, application);
    return replacePlugin(source, sourceField(application, index), repository);
  });
  // The App leaves those kinds out. An empty rule keeps the place of the others.
  const { spec } = application;
  if (isMap(spec) && Array.isArray(spec.ignoreDifferences))
    spec.ignoreDifferences = spec.ignoreDifferences.map((rule: unknown) => (isForArgo(rule) ? {} : rule));
  const outcome = convert(application, fromArgo, { find: () => undefined, namespace: ARGO_NAMESPACE });
  const hadPlugin = sourcesOf(written).some(({ plugin }) => plugin);
  for (const app of outcome.apps) {
    // A plugin's kustomize knows nothing of the cluster, and a repository may add by hand what a chart then leaves out.
    for (const step of listAt(app.spec, 'template')
      .map((one) => valueAt(one, 'kustomize'))
      .filter(isMap)) {
      if (hadPlugin) step.clientOnly = true;
    }
    app.spec.defaultNamespace ??= outcome.from.namespace;
    app.namespace = outcome.from.namespace;
    app.needs = [...(app.needs ?? []), ...addLogins(app.spec, repository.logins)];
    if (notes.some(({ pauses }) => pauses)) app.spec.paused = true;
    for (const git of listAt(app.spec, 'fetch')
      .map((source) => valueAt(source, 'git'))
      .filter(isMap)) {
      if (repository.hasSubmodules && repository.checkout.isOwn(textAt(git, 'url') ?? '')) git.submodules = true;
    }
  }
  return { ...outcome, notes: [...notes, ...outcome.notes] };
}

export function sourceField(application: KubeObject, index: number): string {
  return listAt(application, 'spec', 'sources').length > 0 ? `spec.sources[${index}]` : 'spec.source';
}

/** Leaves the objects that a target of kustomize's matches out of the App. */
export function leaveOut({ spec }: ConvertedApp, target: JsonMap): void {
  const patch = '{$patch: delete, apiVersion: v1, kind: Any, metadata: {name: any}}';
  spec.overlays = [...listAt(spec, 'overlays'), { target, patch }];
}

/** An App must not deploy an Application, or Argo CD would go on deploying what another App now owns. */
export function leaveOutArgo(app: ConvertedApp): void {
  leaveOut(app, { group: 'argoproj.io', kind: ARGO_KINDS.join('|') });
}

export function readsGit({ spec }: ConvertedApp): boolean {
  return listAt(spec, 'fetch').some((source) => valueAt(source, 'git') !== undefined);
}

/** Fills in those of Argo CD's build variables that no commit changes. */
function fillVariables(source: JsonMap, application: KubeObject): void {
  const variables: Record<string, string | undefined> = {
    NAME: application.metadata.name,
    NAMESPACE: textAt(application, 'spec', 'destination', 'namespace'),
    PROJECT_NAME: textAt(application, 'spec', 'project'),
    SOURCE_PATH: textAt(source, 'path'),
    SOURCE_TARGET_REVISION: textAt(source, 'targetRevision'),
  };
  const filled = (_: string, value: unknown): unknown =>
    typeof value === 'string'
      ? value.replace(
          /\$(?:\{ARGOCD_APP_(\w+)\}|ARGOCD_APP_(\w+))/g,
          (whole, a?: string, b?: string) => variables[a ?? b ?? ''] ?? whole,
        )
      : value;
  for (const [tool, keys] of [
    [source.helm, ['parameters', 'valueFiles']],
    [source.kustomize, ['images', 'commonLabels']],
  ] as const) {
    for (const key of keys)
      if (isMap(tool) && tool[key] !== undefined) tool[key] = JSON.parse(JSON.stringify(tool[key]), filled);
  }
}
