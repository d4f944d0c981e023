// What a checkout says about Argo CD's own settings.
import { posix } from 'node:path';
import { isMap, listAt, textAt, valueAt, type JsonMap } from '../../../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { parseYamlDocuments } from '../../../../api/yaml.ts';
import { append } from '../../../../host/groups.ts';
import { mapLimited } from '../../../../host/concurrency.ts';
import { textOf } from '../../../../render/source-file.ts';
import { filesBelow } from '../checkout/files.ts';
import type { Checkout } from '../tool.ts';
import { loginsAmong, type Login } from './logins.ts';
import { settingsOf, type Settings } from './settings.ts';

export const ARGO_KINDS = ['Application', 'ApplicationSet', 'AppProject'];
/** Matches the text of a manifest or a template that has an Application or an ApplicationSet. */
export const TEMPLATE_OF_ARGO =
  /(?<![^])(?=[^]*^apiVersion: *["']?argoproj\.io\/)(?=[^]*^kind: *["']?Application(Set)?\b)/m;
const PARALLEL_READS = 16;
const MAX_EMBEDDING = 3;
const NEW_GLOBBING =
  /(enable\.new\.git\.file\.globbing|ENABLE_NEW_GIT_FILE_GLOBBING["']?\s+value)["']?\s*[:=]\s*["']?true/;

export interface Repository {
  checkout: Checkout;
  /** The text of each YAML file and kustomization. */
  texts: ReadonlyMap<string, string>;
  /** The definitions of each config management plugin, by name. */
  plugins: ReadonlyMap<string, JsonMap[]>;
  logins: Login[];
  settings: Settings;
  hasNewGlobbing: boolean;
  hasSubmodules: boolean;
}

export function isArgoObject(object: KubeObject, kinds: readonly string[] = ARGO_KINDS): boolean {
  return kinds.some((kind) => kindKeyOf(object) === `${kind}.argoproj.io`);
}

/** Whether it is an Application or an ApplicationSet. */
export function deploys(object: KubeObject): boolean {
  return isArgoObject(object, ARGO_KINDS.slice(0, 2));
}

export async function readRepository(checkout: Checkout): Promise<Repository> {
  // Argo CD's settings may lie outside the folder, unless the whole repository is too large to search.
  const all = await filesBelow(checkout.files, '').catch(() => filesBelow(checkout.files, checkout.folder));
  const paths = all.filter((path) => /\.ya?ml$|(^|\/)Kustomization$/.test(path));
  const entries = await mapLimited(paths, PARALLEL_READS, async (path): Promise<[string, string][]> => {
    try {
      return [[path, textOf({ path, bytes: await checkout.files.read(path) })]];
    } catch {
      // Whatever needs such a file reports it.
      return [];
    }
  });
  const texts = new Map(entries.flat());
  const plugins = new Map<string, JsonMap[]>();
  for (const text of texts.values()) {
    for (const [name, plugin] of pluginsIn(text, '', 0)) append(plugins, name, plugin);
  }
  return {
    checkout,
    texts,
    plugins,
    logins: loginsAmong(checkout.found.map(({ object }) => object)),
    settings: settingsOf(texts),
    hasNewGlobbing: [...texts.values()].some((text) => NEW_GLOBBING.test(text)),
    hasSubmodules: all.includes('.gitmodules'),
  };
}

/** The documents of a text, or none if it is no YAML. */
export function documentsIn(text: string | undefined): unknown[] {
  try {
    return parseYamlDocuments(text ?? '', '', { laterKeyWins: true }).map(({ value }) => value);
  } catch {
    return [];
  }
}

/** The folder of a source of an Application, if that is in the checkout. */
export function folderOf(source: unknown, { checkout }: Repository): string | undefined {
  const path = textAt(source, 'path');
  if (path === undefined || !checkout.isOwn(textAt(source, 'repoURL') ?? '')) return undefined;
  return posix.join('/', path).replace(/^\/|\/$/g, '');
}

export function sourcesOf(application: unknown): JsonMap[] {
  const listed = listAt(application, 'spec', 'sources');
  return (listed.length > 0 ? listed : [valueAt(application, 'spec', 'source')]).filter(isMap);
}

/** A plugin is defined in a file of its own, in a ConfigMap's text, or in the values of Argo CD's chart. */
function* pluginsIn(value: unknown, key: string, embedding: number): Generator<[string, JsonMap]> {
  if (typeof value === 'string' && value.includes('generate:') && embedding < MAX_EMBEDDING) {
    for (const document of documentsIn(value)) yield* pluginsIn(document, key, embedding + 1);
  }
  if (typeof value !== 'object' || value === null) return;
  const plugin = valueAt(value, 'kind') === 'ConfigManagementPlugin' ? valueAt(value, 'spec') : value;
  if (isMap(plugin) && valueAt(plugin, 'generate', 'command') !== undefined) {
    const name = textAt(value, 'metadata', 'name') ?? textAt(value, 'name') ?? key;
    yield [plugin.version === undefined ? name : `${name}-${textAt(plugin, 'version')}`, plugin];
    return;
  }
  for (const [name, inner] of Object.entries(value)) yield* pluginsIn(inner, name, embedding);
}
