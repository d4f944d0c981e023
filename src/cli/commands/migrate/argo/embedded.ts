// Finds Applications, ApplicationSets and AppProjects in a chart's values, for where the chart cannot be rendered.
import { isMap, listAt, textAt, valueAt, type JsonMap } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { documentsIn, isArgoObject } from './repository.ts';

const MAX_EMBEDDING = 3;
const HINT = /argoproj\.io\/|repoURL|generators/;
/** The keys under which the charts argocd-apps and argo-cd take specs, by name or in a list. */
const KIND_UNDER: ReadonlyMap<string, string> = new Map([
  ['applications', 'Application'],
  ['additionalApplications', 'Application'],
  ['applicationsets', 'ApplicationSet'],
  ['projects', 'AppProject'],
  ['additionalProjects', 'AppProject'],
]);
const IS_SPEC: Readonly<Record<string, (entry: JsonMap) => boolean>> = {
  Application: (entry) =>
    isMap(entry.destination) && textAt(entry.source ?? listAt(entry, 'sources')[0], 'repoURL') !== undefined,
  ApplicationSet: (entry) => Array.isArray(entry.generators),
  AppProject: (entry) => Array.isArray(entry.sourceRepos),
};

/** The objects in a values file or a kustomization. A manifest has none, whatever its fields hold. */
export function embeddedInFile(text: string): KubeObject[] {
  if (!HINT.test(text)) return [];
  return documentsIn(text)
    .map((document) => valueAt(document, 'helmCharts') ?? document)
    .filter((document) => valueAt(document, 'kind') === undefined)
    .flatMap((document) => embeddedIn(document));
}

/** Whole objects, as in `extraObjects`, and the specs that argocd-apps takes. */
export function embeddedIn(value: unknown, embedding = 0): KubeObject[] {
  if (typeof value === 'string') {
    const documents = embedding < MAX_EMBEDDING && HINT.test(value) ? documentsIn(value) : [];
    return documents.flatMap((document) => embeddedIn(document, embedding + 1));
  }
  if (typeof value !== 'object' || value === null) return [];
  if (textAt(value, 'apiVersion') !== undefined && textAt(value, 'kind') !== undefined) {
    const object = value as KubeObject;
    return textAt(object, 'metadata', 'name') !== undefined && isArgoObject(object) ? [object] : [];
  }
  return Object.entries(value).flatMap(([key, inner]: [string, unknown]) => {
    const kind = KIND_UNDER.get(key);
    if (kind === undefined || typeof inner !== 'object' || inner === null) return embeddedIn(inner, embedding);
    return Object.entries(inner).flatMap(([name, entry]: [string, unknown]) =>
      isMap(entry) && IS_SPEC[kind]?.(entry) ? objectOf(kind, name, entry) : embeddedIn(entry, embedding),
    );
  });
}

function objectOf(kind: string, key: string, entry: JsonMap): KubeObject {
  const { name, namespace, finalizers, additionalLabels: labels, additionalAnnotations: annotations, ...spec } = entry;
  const metadata = { name: typeof name === 'string' ? name : key, namespace, finalizers, labels, annotations };
  return JSON.parse(JSON.stringify({ apiVersion: 'argoproj.io/v1alpha1', kind, metadata, spec })) as KubeObject;
}
