import { posix } from 'node:path';
import type { KubeObject } from '../../../../api/object.ts';
import { below, CHART_FILE, cleanPath, joinPath } from '../../../../render/paths.ts';
import { ARGO_NAMESPACE } from './app.ts';
import type { Reader } from './deployment.ts';
import { embeddedInFile } from './embedded.ts';
import { deploys, isArgoObject, TEMPLATE_OF_ARGO } from './repository.ts';

/** A file, a kustomization, a chart or a chart's values with Argo CD's objects, as someone could install it by hand. */
export interface Start {
  path: string;
  kind: 'file' | 'kustomization' | 'chart' | 'values';
  objects: KubeObject[];
  /** Why it could not be rendered. Its objects are then as its files have them. */
  trouble?: string;
}

export async function startsOf({ repository, kustomizations }: Reader): Promise<Start[]> {
  const { checkout, texts } = repository;
  const charts = [...texts.keys()]
    .filter((path) => posix.basename(path) === CHART_FILE)
    .map((path) => cleanPath(posix.dirname(path)) ?? '');
  const chartOf = (path: string): string | undefined =>
    charts.find((chart) => below(chart, path)?.startsWith('templates/'));
  const found = checkout.found.filter(
    ({ object, path }) => isArgoObject(object) && !kustomizations.patches.has(path) && chartOf(path) === undefined,
  );
  const rendered = async (path: string, kind: Start['kind'], written: KubeObject[]): Promise<Start> => {
    const url = checkout.remotes[0];
    const step = kind === 'chart' ? 'helmTemplate' : 'kustomize';
    const spec = { fetch: [{ git: { url, subPath: path || undefined } }], template: [{ [step]: {} }] };
    const render =
      url === undefined ? undefined : await checkout.render({ name: 'root', namespace: ARGO_NAMESPACE, spec });
    if (render?.state === 'rendered') return { path, kind, objects: render.objects.filter((one) => isArgoObject(one)) };
    return {
      path,
      kind,
      objects: written,
      trouble: render?.why ?? 'the checkout has no remote. Name its URL with --repo',
    };
  };

  const [starts, inKustomizations]: [Start[], Set<string>] = [[], new Set()];
  const isWithin = (path: string): boolean => below(checkout.folder, path) !== undefined;
  const embedded = new Map(
    [...texts]
      .filter(([path]) => isWithin(path) && chartOf(path) === undefined && !kustomizations.patches.has(path))
      .map(([path, text]) => [path, embeddedInFile(text)] as const)
      .filter(([, objects]) => objects.some(deploys)),
  );
  const used = new Set<string>();
  const valuesIn = (path: string): KubeObject[] => {
    used.add(path);
    return embedded.get(path) ?? [];
  };
  for (const folder of kustomizations.tops().filter(isWithin)) {
    const reached = kustomizations.reachedFrom(folder);
    for (const path of reached) inKustomizations.add(path);
    const isOutside = (path: string): boolean => !isWithin(path) && TEMPLATE_OF_ARGO.test(texts.get(path) ?? '');
    const written = [
      ...found.filter(({ path }) => reached.has(path)).map(({ object }) => object),
      ...[...reached].flatMap((path) => kustomizations.values.get(path) ?? []).flatMap(valuesIn),
    ];
    if (written.some(deploys) || [...reached].some(isOutside))
      starts.push(await rendered(folder, 'kustomization', written));
  }
  const templates = [...texts].filter(
    ([path, text]) => isWithin(path) && chartOf(path) !== undefined && TEMPLATE_OF_ARGO.test(text),
  );
  const withTemplates = new Set(templates.map(([path]) => chartOf(path)));
  for (const chart of charts) {
    const written = valuesIn(joinPath(chart, 'values.yaml'));
    if (withTemplates.has(chart) || written.length > 0) starts.push(await rendered(chart, 'chart', written));
  }
  for (const { path, object } of found) {
    if (!inKustomizations.has(path)) starts.push({ path, kind: 'file', objects: [object] });
  }
  for (const [path, objects] of embedded) if (!used.has(path)) starts.push({ path, kind: 'values', objects });
  return starts;
}
