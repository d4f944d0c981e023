import { join } from 'node:path';
import { textAt, type JsonMap } from '../../../../src/api/json.ts';
import { idOf, objectKey, type KubeObject } from '../../../../src/api/object.ts';
import { compareText } from '../../../../src/api/wording.ts';
import { parseYamlDocuments, toYaml } from '../../../../src/api/yaml.ts';
import { withCheckout } from '../../../../src/cli/commands/migrate/checkout/checkout.ts';
import { readFlux } from '../../../../src/cli/commands/migrate/flux/read.ts';
import type { Conversion, ConvertedApp, NamedDraft } from '../../../../src/cli/commands/migrate/tool.ts';
import { openCheckout } from '../../../../src/cli/local/checkout.ts';
import { manifest, withMetadata } from '../../../support/manifests.ts';
import { outputOf } from '../../../support/run.ts';
import { folderOf, type Files } from '../../../support/servers/files.ts';
import { program } from '../../../support/servers/programs.ts';
import { folderWith } from '../../render/rig.ts';

/** Nothing listens there. */
export const CLOSED = '127.0.0.1:1';
export const REMOTE = `http://${CLOSED}/fleet.git`;
export const OWN_SOURCE = { kind: 'GitRepository', name: 'flux-system', namespace: 'flux-system' };

/** A file is text, one document, a list of them, or `{link}`. */
export type Tree = Record<string, string | object>;

function flux(group: string, kind: string, address: string, spec: JsonMap): KubeObject {
  const [name = '', namespace = 'flux-system'] = address.split('/').reverse();
  return withMetadata(manifest(`${group}.fluxcd.io/v1`, kind, name, { spec }), { namespace });
}

/** An `address` is `name` or `namespace/name`. */
export function kustomization(address: string, path: string, spec: JsonMap = {}): KubeObject {
  return flux('kustomize.toolkit', 'Kustomization', address, { path, prune: true, sourceRef: OWN_SOURCE, ...spec });
}

export function source(kind: string, address: string, spec: JsonMap): KubeObject {
  return flux(kind === 'ArtifactGenerator' ? 'source.extensions' : 'source.toolkit', kind, address, spec);
}

/** By default its chart is the folder `chart` of the checkout. */
export function helmRelease(address: string, spec: JsonMap = {}): KubeObject {
  const chart = spec.chartRef ? undefined : { spec: { chart: './chart', sourceRef: OWN_SOURCE } };
  return {
    ...flux('helm.toolkit', 'HelmRelease', address, { chart, ...spec }),
    apiVersion: 'helm.toolkit.fluxcd.io/v2',
  };
}

export function filesOf(tree: Tree): Record<string, string> {
  const textOf = (content: string | object): string =>
    typeof content === 'string' ? content : [content].flat().map(toYaml).join('---\n');
  return Object.fromEntries(Object.entries(tree).map(([path, content]) => [path, textOf(content)]));
}

export interface Migrated {
  dir: string;
  conversions: Conversion[];
  /** By `Kind name`. */
  of: (name: string) => Conversion;
  appOf: (name: string) => ConvertedApp;
  render: (app: NamedDraft, given?: KubeObject[]) => Promise<KubeObject[]>;
}

/** Reads a checkout of these files, whose remote is `REMOTE`. */
export async function migrating(tree: Tree, check: (migrated: Migrated) => unknown): Promise<void> {
  const links = Object.entries(tree).filter(([, content]) => textAt(content, 'link'));
  const dir = await folderOf({ ...filesOf(tree), ...(Object.fromEntries(links) as Files) });
  await withCheckout(await openCheckout(dir, [REMOTE]), async ({ checkout }) => {
    const conversions = await readFlux(checkout);
    const of = (name: string): Conversion =>
      conversions.find(({ from }) => `${from.kind} ${from.name}` === name) ?? fail(`there is no ${name}`);
    const appOf = (name: string): ConvertedApp => of(name).apps[0] ?? fail(`no App: ${JSON.stringify(of(name))}`);
    const render: Migrated['render'] = async (app, given) => {
      const result = await checkout.render(app, given);
      return result.state === 'rendered' ? sorted(result.objects) : fail(result.why);
    };
    await check({ dir, conversions, of, appOf, render });
  });
}

/** The result of each object, by `Kind name`, and with its cluster if there are several. */
export function resultsOf(conversions: readonly Conversion[]): Record<string, string> {
  const hasClusters = new Set(conversions.map(({ cluster }) => cluster)).size > 1;
  return Object.fromEntries(
    conversions.map(({ from, cluster, failure, notes, apps }) => [
      `${hasClusters ? `${cluster}: ` : ''}${from.kind} ${from.name}`,
      failure
        ? 'skipped'
        : notes.some(({ pauses }) => pauses)
          ? 'needs-edit'
          : apps.length > 0
            ? 'converted'
            : 'no App',
    ]),
  );
}

export async function runFlux(args: string[], cwd: string, input?: string): Promise<string> {
  return outputOf(await program('flux'), args, { cwd, input, env: { KUBECONFIG: join(cwd, 'none') } });
}

/** What `flux build` makes of a Kustomization whose source is `dir`, without the labels with which Flux marks it. */
export async function fluxBuild(object: KubeObject, dir: string): Promise<KubeObject[]> {
  const file = join(await folderWith({ 'flux.yaml': toYaml(object) }), 'flux.yaml');
  const { name, namespace = '' } = object.metadata;
  const path = join(dir, (object.spec as { path: string }).path);
  const args = [
    'build',
    'kustomization',
    name,
    '-n',
    namespace,
    '--dry-run',
    '--path',
    path,
    '--kustomization-file',
    file,
  ];
  const objects = objectsIn(await runFlux(args, dir));
  for (const { metadata } of objects) {
    for (const key of ['name', 'namespace']) delete metadata.labels?.[`kustomize.toolkit.fluxcd.io/${key}`];
    if (Object.keys(metadata.labels ?? {}).length === 0) delete metadata.labels;
  }
  return objects;
}

export function objectsIn(yaml: string): KubeObject[] {
  return sorted(parseYamlDocuments(yaml, 'output').map(({ value }) => value as KubeObject));
}

export function withoutFluxObjects(objects: readonly KubeObject[]): KubeObject[] {
  return objects.filter(({ apiVersion }) => !apiVersion.includes('fluxcd.io/'));
}

function sorted(objects: readonly KubeObject[]): KubeObject[] {
  return objects.toSorted((a, b) => compareText(objectKey(idOf(a)), objectKey(idOf(b))));
}

function fail(message: string): never {
  throw new Error(message);
}
