// Reads an ApplicationSet, and finds the Applications that it generates today.
import { messageOf } from '../../../../../api/failure.ts';
import { isMap, listAt, mergeValues, numberAt, textAt, valueAt, type JsonMap } from '../../../../../api/json.ts';
import type { KubeObject } from '../../../../../api/object.ts';
import { parseYamlDocuments } from '../../../../../api/yaml.ts';
import { unlessEmpty } from '../../draft.ts';
import { Field, type Note } from '../../field.ts';
import type { Render } from '../../tool.ts';
import { ARGO_NAMESPACE } from '../app.ts';
import { mirrorNotes } from '../mirrors.ts';
import type { Repository } from '../repository.ts';
import { searchedFolderOf } from './git.ts';
import { loopOf } from './generators.ts';
import { SetContext, type Loop } from './loop.ts';
import { isPlainText, statementsOf, type Part } from './parts.ts';

const FINALIZER = 'resources-finalizer.argocd.argoproj.io';
const TEMPLATE_FILE = 'apps.yaml.njk';

/** One entry of `generators`, with the template for it. */
export interface Block {
  loop: Loop;
  template: JsonMap;
  patch: string | undefined;
  /** Each text of the template and the patch that has a tag. */
  texts: Map<string, Part[]>;
}

export interface Expansion {
  object: KubeObject;
  set: SetContext;
  blocks: Block[];
  generated: { application: KubeObject; block: Block }[];
  /** False if the generators' repository cannot be had here, or the template fails. */
  isListed: boolean;
  notes: Note[];
  failure?: string;
}

export async function expand(object: KubeObject, repository: Repository): Promise<Expansion> {
  const set = new SetContext(
    valueAt(object, 'spec', 'goTemplate') === true,
    object.metadata.namespace || ARGO_NAMESPACE,
    repository,
  );
  const expansion: Expansion = { object, set, blocks: [], generated: [], isListed: false, notes: [] };
  const { notes, blocks, generated } = expansion;
  const failures: string[] = [];
  for (const [index, generator] of listAt(object, 'spec', 'generators').entries()) {
    const field = new Field(generator, notes, '', ['spec', 'generators', index]);
    try {
      blocks.push(blockOf(field, object, set));
      field.reportUnread();
    } catch (error) {
      failures.push(messageOf(error));
    }
  }
  if (blocks.length === 0) return { ...expansion, failure: failures[0] ?? 'it has no generator' };
  for (const text of failures) notes.push({ field: '', text: `loses a generator: ${text}`, pauses: true });

  const render = await renderParent(set, ['{% set row = 0 %}', ...blocks.flatMap(rowsOf)].join('\n'));
  try {
    if (render.state !== 'rendered') throw new Error(render.why);
    for (const row of render.objects) {
      const block = blocks[numberAt(row, 'block') ?? 0] as Block;
      const texts = new Map([...block.texts.keys()].map((text, index) => [text, String(listAt(row, 'texts')[index])]));
      generated.push({ block, application: applicationOf(block, object, (text) => texts.get(text) ?? text) });
    }
    expansion.isListed = true;
    // The parent then renders again only if something there changes.
    if (set.git) set.git = { ...set.git, subPath: await searchedFolderOf(set) };
  } catch (error) {
    const cause = messageOf(error).replace(new RegExp(`\\S*${TEMPLATE_FILE}:\\d+: `), '');
    notes.push({
      field: '',
      text: `generates Applications that cannot be listed here: ${cause}`,
      pauses: render.state !== 'unknown',
    });
    const globs = set.valuesFrom.flatMap(({ folders, files }) => listAt(folders ?? files, 'match').map(String));
    if (set.git && render.state === 'unknown')
      notes.push(...(await mirrorNotes(String(set.git.url), globs, repository)));
  }
  return expansion;
}

/** The parent's `fetch`, `template`, `values` and `valuesFrom`. */
export function parentFieldsOf({ git, valuesFrom }: SetContext, template: string, values: JsonMap): JsonMap {
  return {
    fetch: [
      ...(git ? [{ path: 'repository', git }] : []),
      { path: 'template', inline: { paths: { [TEMPLATE_FILE]: template } } },
    ],
    values: Object.keys(values).length > 0 ? values : undefined,
    valuesFrom: unlessEmpty(valuesFrom),
    template: [{ nunjucks: { paths: ['template'] } }],
  };
}

/** Renders with no cluster Secrets and no pull requests, which a checkout does not have. */
export function renderParent(set: SetContext, template: string, given = set.values): Promise<Render> {
  const absent = set.valuesFrom.flatMap(
    ({ clusters, pullRequests }) => textAt(clusters ?? pullRequests, 'targetPath') ?? [],
  );
  const values = { ...given, ...Object.fromEntries(absent.map((name) => [name, []])) };
  const valuesFrom = unlessEmpty(set.valuesFrom.filter(({ folders, files }) => folders ?? files));
  const spec = { ...parentFieldsOf(set, template, values), valuesFrom };
  return set.repository.checkout.render({ name: 'parent', namespace: set.namespace, spec });
}

/** The Application that a block gives, with `fill` in place of each text. `isYaml` tells a text that is parsed. */
export function applicationOf(
  block: Block,
  object: KubeObject,
  fill: (text: string, isYaml: boolean) => string,
): KubeObject {
  let application = filled(block.template, '', fill) as JsonMap;
  const preserves = valueAt(object, 'spec', 'syncPolicy', 'preserveResourcesOnDeletion') === true;
  const finalizers = preserves || listAt(application, 'metadata', 'finalizers').length > 0 ? undefined : [FINALIZER];
  if (finalizers !== undefined) application = mergeValues(application, { metadata: { finalizers } }, true);
  const [patch] = parseYamlDocuments(fill(block.patch ?? '', true), 'spec.templatePatch', { laterKeyWins: true });
  if (isMap(patch?.value)) application = mergeValues(application, patch.value, false);
  const metadata = { name: '', ...(application.metadata as JsonMap), namespace: object.metadata.namespace };
  return { ...application, apiVersion: object.apiVersion, kind: 'Application', metadata };
}

export function enclosed({ tags }: Loop, body: readonly string[]): string[] {
  const ends = tags.toReversed().flatMap(({ end }) => end ?? []);
  return [...tags.map(({ tag }) => `{% ${tag} %}`), ...body, ...ends.map((end) => `{% ${end} %}`)];
}

function blockOf(generator: Field, object: KubeObject, set: SetContext): Block {
  const loop = loopOf(generator, set);
  const own = generator
    .keys()
    .map((key) => key !== 'selector' && generator.at(key, 'template').take())
    .find(isMap);
  const override = JSON.parse(JSON.stringify(own ?? {}), (_, value: unknown) =>
    value === '' ? undefined : value,
  ) as JsonMap;
  const written = valueAt(object, 'spec', 'template');
  const template = mergeValues(isMap(written) ? written : {}, override, false);
  const block = { loop, template, patch: textAt(object, 'spec', 'templatePatch'), texts: new Map<string, Part[]>() };
  filled([template, block.patch], '', (text) => {
    try {
      const parts = block.texts.get(text) ?? set.parts(text, loop.layers);
      if (!isPlainText(parts) || parts.map((part) => valueAt(part, 'text')).join('') !== text)
        block.texts.set(text, parts);
      return text;
    } catch (error) {
      throw new Error(`its template does not convert: ${messageOf(error)}`);
    }
  });
  return block;
}

/** A template that gives one object for each Application, with the texts that its tags print. */
function rowsOf({ loop, texts }: Block, index: number): string[] {
  const prints = [...texts.values()].map(
    (parts) => `{% set text %}${statementsOf(parts)}{% endset %}- {{ text | string }}`,
  );
  const head = ['{% set row = row + 1 %}', '---', 'apiVersion: v1', 'kind: Row', 'metadata: {name: "row-{{ row }}"}'];
  return enclosed(loop, [...head, `block: ${index}`, 'texts:', ...prints]);
}

function filled(value: unknown, key: string, fill: (text: string, isYaml: boolean) => string): unknown {
  if (typeof value === 'string') return fill(value, key === 'values');
  if (Array.isArray(value)) return value.map((item) => filled(item, '', fill));
  if (!isMap(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [fill(name, false), filled(item, name, fill)]));
}
