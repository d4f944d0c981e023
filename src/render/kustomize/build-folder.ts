import { posix } from 'node:path';
import type { FetchedSource, SourceFile } from '../../api/files.ts';
import { isMap, type JsonMap } from '../../api/json.ts';
import { mapLimited } from '../../host/concurrency.ts';
import type { StepContext } from '../engine.ts';
import { invalid } from '../errors.ts';
import type { ChartRepository } from '../helm/logins.ts';
import { MAX_CHARTS, MAX_FILES, MAX_INPUT_BYTES, MIB, tooLarge } from '../limits.ts';
import { displayPath, type Location, below, joinPath, KUSTOMIZATION_FILES } from '../paths.ts';
import { hasEncryptedKind, isEncryptedDotenv, stillEncrypted } from '../sops/encrypted.ts';
import { jsonAsYaml, streamOf } from '../tools/objects.ts';
import type { Files } from '../tools/tool-folder.ts';
import { asBase } from './charts/base.ts';
import { CHART_GENERATOR, chartEntriesOf, chartEntryOfGenerator, type ChartEntry } from './charts/entries.ts';
import { inflateChart, type InflatedChart } from './charts/inflate.ts';
import { fieldsOf, lowerCased, type Field } from './fields.ts';
import { isInline, locate, namespaceOf, readKustomization, type Kustomization, type Referrer } from './locate.ts';
import { pluginsAt } from './plugins.ts';

const GENERATED = '.towline';

type FileUse = 'resource' | 'env';

/** A kustomization while it is copied. */
export interface Copy extends Referrer {
  /** The folder of the copy. */
  path: string;
  /** Its own namespace, or else that of the closest kustomization above it. */
  namespace: string | undefined;
  /** It holds a chart, at any depth, whose output may depend on `namespace`. */
  hasCharts?: boolean;
}

/**
 * The folder in which kustomize runs. kustomize would follow a reference to any folder or host, so every reference is
 * resolved here, and kustomize reads only rewritten kustomizations that point at copies. References are resolved one at
 * a time, so that the first of several errors is always the one reported.
 */
export class BuildFolder {
  readonly files: Files = new Map();
  /** The files that are listed as resources. */
  readonly resources: SourceFile[] = [];
  readonly charts: InflatedChart[] = [];
  /** The source of each numbered folder. A source has several if its files are needed in several forms. */
  private readonly sources: FetchedSource[] = [];
  private readonly copies = new Map<string, Copy[]>();
  private bytes = 0;

  constructor(
    private readonly context: StepContext,
    private readonly repositories: readonly ChartRepository[] = [],
  ) {}

  /** Each source and download has a numbered folder. */
  private pathOf({ source, path }: Location): string {
    if (!this.sources.includes(source)) this.sources.push(source);
    return joinPath(`source-${this.sources.indexOf(source)}`, path);
  }

  /** Replaces the paths in a kustomize error by the paths in the App's sources. */
  readonly rewritePaths = (message: string): string =>
    message.replace(/\bsource-(\d+)\/?([^\s'":]*)/g, (whole, index: string, path: string) => {
      const source = this.sources[Number(index)];
      return source === undefined ? whole : displayPath({ source, path }) || '.';
    });

  /** Copies a kustomization whose charts go to `namespace`. `amend` may add to it once its references are resolved. */
  async add(
    { content, folder, where }: Kustomization,
    namespace: string | undefined,
    amend?: (staged: JsonMap, copy: Copy) => Promise<void>,
  ): Promise<Copy> {
    const earlier = this.copies.get(this.pathOf(folder)) ?? [];
    const path = earlier.length === 0 ? this.pathOf(folder) : this.newPathOf(folder);
    const copy: Copy = { folder, where, path, namespace };
    this.copies.set(this.pathOf(folder), [...earlier, copy]);
    const fields = fieldsOf(content, where);
    const staged: JsonMap = {};
    const charts = chartEntriesOf(fields, namespace, where);
    for (const field of fields) {
      if (field.role !== 'helm') staged[field.name] = await this.field(field, copy, charts);
    }
    const bases = await mapLimited(charts, 1, (entry) => this.chart(entry, copy));
    // With only `helmCharts: []`, kustomize would refuse the copy as empty.
    if (bases.length > 0 || fields.some(({ role }) => role === 'helm'))
      staged.resources = [staged.resources ?? [], bases].flat();
    await amend?.(staged, copy);
    this.put(joinPath(path, 'kustomization.yaml'), jsonAsYaml(JSON.stringify(staged)));
    return copy;
  }

  /** Writes a generated file next to a kustomization, and returns the reference to that file. */
  addGenerated(copy: Copy, name: string, content: Uint8Array | string): string {
    const path = `${GENERATED}/${this.files.size}/${name}`;
    this.put(joinPath(copy.path, path), content);
    return `./${path}`;
  }

  private newPathOf({ source, path }: Location): string {
    return joinPath(`source-${this.sources.push(source) - 1}`, path);
  }

  /** Charts among the field's generators are added to `charts`. */
  private async field({ name, role, value }: Field, from: Copy, charts: ChartEntry[]): Promise<unknown> {
    if (role === 'bases') return mapStrings(value, (entry) => this.base(entry, from));
    if (role === 'plugins')
      return mapStrings(value, (entry) => this.plugins(entry, from, name === 'generators' ? charts : undefined));
    if (role === 'files') return mapStrings(value, (entry) => this.file(entry, from));
    if (role === 'patchesOrFiles') return mapStrings(value, (entry) => this.patchOrFile(entry, from));
    return role === 'settings' ? this.settings(value, from) : value;
  }

  /** The fields that name files are the same in a kustomization's entries and in the built-in plugins. */
  private async settings(value: unknown, from: Copy): Promise<unknown> {
    if (Array.isArray(value)) return mapLimited(value, 1, (item) => this.settings(item, from));
    if (!isMap(value)) return value;
    const staged: JsonMap = {};
    for (const [key, inner] of Object.entries(value)) {
      const name = lowerCased(key, from.where);
      if (name === 'replacements') staged[key] = await this.settings(inner, from);
      else if (name === 'paths') staged[key] = await mapStrings(inner, (entry) => this.patchOrFile(entry, from));
      else if (name === 'files') staged[key] = await mapStrings(inner, (entry) => this.keyedFile(entry, from));
      else if (/^envs?$/.test(name)) staged[key] = await mapStrings(inner, (entry) => this.file(entry, from, 'env'));
      else if (!['path', 'targetfilepath'].includes(name)) staged[key] = inner;
      else staged[key] = await mapStrings(inner, (entry) => this.file(entry, from));
    }
    return staged;
  }

  /** Copies a resource, a base or a component, and returns the reference to the copy. */
  async base(reference: string, from: Copy): Promise<string> {
    const { location, kind } = await locate(this.context, reference, from, 'any');
    if (kind === 'file') return this.copy(location, from, 'resource');
    const earlier = this.copies.get(this.pathOf(location)) ?? [];
    // A chart takes the namespace of the overlay above it, so a base with charts is copied once for each namespace.
    let copy = earlier.find(({ hasCharts }) => !hasCharts);
    if (copy === undefined) {
      const kustomization = await readKustomization(this.context, location, from.where);
      const namespace = namespaceOf(kustomization) ?? from.namespace;
      copy = earlier.find((other) => other.namespace === namespace) ?? (await this.add(kustomization, namespace));
    }
    from.hasCharts ||= copy.hasCharts;
    return referenceTo(copy.path, from);
  }

  /** Renders a chart, and returns the reference to a base that holds its objects. */
  private async chart(entry: ChartEntry, from: Copy): Promise<string> {
    if (this.charts.length === MAX_CHARTS) throw tooLarge(entry.where, `there are more than ${MAX_CHARTS} charts`);
    const chart = await inflateChart(this.context, entry, from.folder, this.repositories);
    this.charts.push(chart);
    from.hasCharts = true;
    const path = this.newPathOf(chart.folder);
    for (const [name, content] of asBase(chart)) this.put(joinPath(path, name), content);
    return referenceTo(path, from);
  }

  private async plugins(entry: string, from: Copy, charts: ChartEntry[] | undefined): Promise<string> {
    const all = await pluginsAt(this.context, entry, from);
    const plugins = all.filter(({ kind }) => kind !== CHART_GENERATOR);
    for (const generator of all.filter(({ kind }) => kind === CHART_GENERATOR)) {
      if (!charts) throw invalid('InvalidKustomization', from.where, `a ${CHART_GENERATOR} belongs under generators`);
      charts.push(chartEntryOfGenerator(generator, from.where));
    }
    const staged = await mapLimited(plugins, 1, (plugin) => this.settings(plugin, from));
    return this.addGenerated(from, 'plugins.yaml', streamOf(staged.map((plugin) => JSON.stringify(plugin))));
  }

  private async patchOrFile(entry: string, from: Copy): Promise<string> {
    return isInline(entry) ? this.addGenerated(from, 'patch.yaml', entry) : this.file(entry, from);
  }

  /** An entry is `key=path`, or a path whose base name is the key. */
  private async keyedFile(entry: string, from: Copy): Promise<string> {
    const [, key = posix.basename(entry), path = entry] = /^([^=]*)=(.*)$/s.exec(entry) ?? [];
    return `${key}=${await this.file(path, from)}`;
  }

  private async file(reference: string, from: Copy, use?: FileUse): Promise<string> {
    return this.copy((await locate(this.context, reference, from, 'file')).location, from, use);
  }

  /** A file outside the kustomization's folder is copied in, and a file named like a kustomization is renamed. */
  private async copy(location: Location, from: Copy, use?: FileUse): Promise<string> {
    const file = await this.context.workspace.readAt(location);
    const { bytes } = file;
    if (use === 'resource') this.resources.push(file);
    // Other ciphertext is looked for in the objects, since an operator or a pod may be meant to decrypt it.
    if (use === 'env' ? isEncryptedDotenv(bytes) : use === 'resource' && hasEncryptedKind(bytes)) {
      throw stillEncrypted(displayPath(location));
    }
    const [path, name] = [this.pathOf(location), posix.basename(location.path)];
    const inner = below(this.pathOf(from.folder), path);
    if (KUSTOMIZATION_FILES.some((taken) => taken.toLowerCase() === name.toLowerCase())) {
      return this.addGenerated(from, `${name}.copy`, bytes);
    }
    if (inner === undefined || path.split('/').includes(GENERATED)) return this.addGenerated(from, name, bytes);
    if (!this.files.has(joinPath(from.path, inner))) this.put(joinPath(from.path, inner), bytes);
    return `./${inner}`;
  }

  private put(path: string, content: Uint8Array | string): void {
    this.bytes += content.length;
    if (this.files.set(path, content).size > MAX_FILES || this.bytes > 2 * MAX_INPUT_BYTES) {
      throw tooLarge(undefined, `kustomize needs over ${MAX_FILES} files or ${(2 * MAX_INPUT_BYTES) / MIB} MiB`);
    }
  }
}

function referenceTo(path: string, from: Copy): string {
  const relative = posix.relative(`/${from.path}`, `/${path}`);
  return relative.startsWith('../') ? relative : `./${relative}`;
}

/** Maps a string, or the strings in a list. kustomize itself refuses other types. */
async function mapStrings(value: unknown, change: (text: string) => Promise<string>): Promise<unknown> {
  if (Array.isArray(value)) return mapLimited(value, 1, (item) => mapStrings(item, change));
  return typeof value === 'string' && value !== '' ? change(value) : value;
}
