import { lstat, mkdir, writeFile } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, sep } from 'node:path';
import { isMap, parseDocument } from 'yaml';
import { pluralOf } from '../../../../api/definition.ts';
import { valueAt } from '../../../../api/json.ts';
import { objectName } from '../../../../api/spec/fields.ts';
import { parseYamlDocuments, toYaml } from '../../../../api/yaml.ts';
import { shellWord } from '../../../../host/suggest.ts';
import { STACK_FILE } from '../../../../render/paths.ts';
import { textOf } from '../../../../render/source-file.ts';
import type { StackEngine } from '../../../../render/stack/behaviors.ts';
import { readInput } from '../../../local/input.ts';
import { oneLine } from '../../../output/terminal.ts';
import { readChart, type Chart } from './chart.ts';
import { crdText, emptyStack, exampleText, STARTER_SCHEMA, starterFor, type NewKind } from './starters.ts';

interface KindFlags {
  fromChart?: string;
  engine?: StackEngine;
  apiVersion: string;
}

/** The files that a new kind adds, by path within the stack, and the new text of stack.yaml. */
interface Addition {
  files: Map<string, string | Uint8Array>;
  /** The new folder of templates, which must not exist yet. */
  folder?: string;
  stackText: string;
}

export async function initStack(dir: string, flags: KindFlags & { kind?: string; group?: string }): Promise<void> {
  const chart = flags.fromChart === undefined ? undefined : await readChart(flags.fromChart);
  const name =
    flags.kind ?? chart?.name.replace(/(?:^|[^a-z0-9]+)([a-z0-9]?)/gi, (_, first: string) => first.toUpperCase());
  if (name === undefined && flags.group !== undefined) throw new Error('--group goes with --kind or --from-chart');
  const empty = emptyStack(name === undefined ? flags.engine : undefined);
  const kind = { name: name ?? '', group: flags.group ?? 'example.com', version: flags.apiVersion };
  const addition: Addition =
    name === undefined ? { files: new Map(), stackText: empty } : withKind(dir, empty, kind, chart, flags);
  await create(dir, { ...addition, files: new Map([[STACK_FILE, addition.stackText], ...addition.files]) });
  if (chart) console.error("The chart's values are now the defaults in crds/. Change them there, not in values.yaml.");
  const folder = oneLine(shellWord(dir));
  if (name === undefined) console.error(`Add a kind with: towline stack crd init KIND GROUP --dir ${folder}`);
  else console.error(`Check it with: towline stack build ${folder}`);
}

export async function initCrd(name: string, group: string, flags: KindFlags & { dir: string }): Promise<void> {
  const { dir, fromChart, apiVersion: version } = flags;
  const path = join(dir, STACK_FILE);
  if (!(await exists(path))) throw new Error(`${dir} has no ${STACK_FILE}. Start a stack with towline stack init`);
  const file = await readInput(path);
  const chart = fromChart === undefined ? undefined : await readChart(fromChart);
  const addition = withKind(dir, textOf(file), { name, group, version }, chart, flags);
  await create(dir, addition);
  const hasCrlf = Buffer.from(file.bytes).includes('\r\n');
  await writeFile(path, hasCrlf ? addition.stackText.replaceAll('\n', '\r\n') : addition.stackText);
  console.log(oneLine(`${path} changed`));
}

function withKind(dir: string, stackText: string, kind: NewKind, chart: Chart | undefined, flags: KindFlags): Addition {
  checkKind(kind);
  const lower = kind.name.toLowerCase();
  const behaviors = valueAt(parseYamlDocuments(stackText, join(dir, STACK_FILE))[0]?.value, 'behaviors');
  if ([lower, pluralOf(kind)].some((name) => valueAt(behaviors, 'crds', `${name}.${kind.group}`) !== undefined)) {
    throw new Error(`${STACK_FILE} lists ${lower}.${kind.group} already`);
  }
  const inPlace = flags.fromChart === undefined ? undefined : folderWithin(dir, flags.fromChart);
  const directory = inPlace ?? (['crds', 'examples'].includes(lower) ? `${lower}-templates` : lower);
  const engine =
    flags.engine ?? (['kustomize', 'nunjucks'] as const).find((type) => type === valueAt(behaviors, 'engine', 'type'));
  const starter = chart
    ? { files: inPlace ? [] : chart.files, hook: { engine: { type: 'helm' } } }
    : starterFor(engine ?? 'helm', directory);
  const schema = chart?.schema ?? STARTER_SCHEMA;
  const files = new Map([
    [`crds/${lower}.yaml`, crdText(kind, schema)],
    [`examples/${lower}.yaml`, exampleText(kind, schema)],
    ...[...starter.files].map(([path, content]) => [`${directory}/${path}`, content] as const),
  ]);
  const entry = { hooks: { postCreate: [{ directory, ...starter.hook }] } };
  return {
    files,
    folder: inPlace ? undefined : directory,
    stackText: withEntry(stackText, `${lower}.${kind.group}`, entry),
  };
}

function checkKind({ name, group, version }: NewKind): void {
  if (!/^[A-Z][A-Za-z0-9]{0,58}$/.test(name)) {
    throw new Error(`"${name}" is not a valid kind. Give a word such as Blog: a capital, then letters and digits`);
  }
  if (!objectName.safeParse(group).success || !group.includes('.') || group === 'towline.dev') {
    throw new Error(`"${group}" is not a valid API group. Give a domain of yours, such as example.com`);
  }
  if (!/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/.test(version))
    throw new Error(`"${version}" is not a valid version. Give one such as v1`);
}

/** The chart's path within the stack, if it is a folder there. Such a chart is used in place and not copied. */
function folderWithin(dir: string, chart: string): string | undefined {
  const path = relative(dir, chart).replaceAll(sep, '/');
  if (path === '') throw new Error("the chart cannot be the stack's own folder. Name a new folder for the stack");
  return /^\.|\.t(ar\.)?gz$/.test(path) || isAbsolute(path) ? undefined : path;
}

/** Adds an entry to behaviors.crds, and keeps the comments and the other entries. */
function withEntry(text: string, key: string, entry: unknown): string {
  const document = parseDocument(text);
  const behaviors = document.get('behaviors');
  const crds = isMap(behaviors) ? behaviors.get('crds') : undefined;
  if (document.errors.length > 0 || !isMap(behaviors) || (crds && !isMap(crds))) {
    throw new Error(`${STACK_FILE} must be one document, with a map behaviors and in it a map crds`);
  }
  // toYaml quotes strings such as "on", which kubectl would read as another type.
  const added = parseDocument(toYaml({ [key]: entry })).contents;
  if (isMap(crds) && crds.items.length > 0 && isMap(added)) crds.items.push(...added.items);
  else behaviors.set('crds', added);
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}

/** Writes nothing if any of the files exists. */
async function create(dir: string, { files, folder }: Addition): Promise<void> {
  const paths = [...files.keys()];
  const shown = [...new Set(paths.map((path) => (folder && path.startsWith(`${folder}/`) ? folder : path)))];
  for (const path of shown.map((name) => join(dir, name))) {
    if (await exists(path)) throw new Error(`${path} exists, so nothing was written`);
  }
  for (const path of paths) await mkdir(dirname(join(dir, path)), { recursive: true });
  for (const [path, content] of files) await writeFile(join(dir, path), content, { flag: 'wx' });
  for (const path of shown) console.log(oneLine(`${join(dir, path)} created`));
}

function exists(path: string): Promise<boolean> {
  return lstat(path).then(Boolean, () => false);
}
