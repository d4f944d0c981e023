import { posix } from 'node:path';
import type { FetchedSource, SourceFile } from '../../api/files.ts';
import { isMap, type JsonMap } from '../../api/json.ts';
import { mapLimited } from '../../host/concurrency.ts';
import type { StepContext } from '../engine.ts';
import { invalid } from '../errors.ts';
import { MAX_FILES, MAX_INPUT_BYTES, MIB, tooLarge } from '../limits.ts';
import { displayPath, type Location, below, joinPath, KUSTOMIZATION_FILES } from '../paths.ts';
import { hasEncryptedKind, isEncryptedDotenv, stillEncrypted } from '../sops/encrypted.ts';
import { jsonAsYaml, streamOf } from '../tools/objects.ts';
import type { Files } from '../tools/tool-folder.ts';
import { fieldsOf, lowerCased, type Field } from './fields.ts';
import { isInline, locate, readKustomization, type Kustomization, type Referrer } from './locate.ts';
import { pluginsAt } from './plugins.ts';

const GENERATED = '.towline';

type FileUse = 'resource' | 'env';

/**
 * The folder in which kustomize runs. kustomize would follow a reference to any folder or host, so every reference is
 * resolved here, and kustomize reads only rewritten kustomizations that point at copies. References are resolved one at
 * a time, so that the first of several errors is always the one reported.
 */
export class BuildFolder {
  readonly files: Files = new Map();
  /** The files that are listed as resources. */
  readonly resources: SourceFile[] = [];
  private readonly sources: FetchedSource[] = [];
  private readonly visited = new Set<string>();
  private bytes = 0;

  constructor(private readonly context: StepContext) {}

  /** Each source and download has a numbered folder. */
  pathOf({ source, path }: Location): string {
    if (!this.sources.includes(source)) this.sources.push(source);
    return joinPath(`source-${this.sources.indexOf(source)}`, path);
  }

  /** Replaces the paths in a kustomize error by the paths in the App's sources. */
  readonly rewritePaths = (message: string): string =>
    message.replace(/\bsource-(\d+)\/?([^\s'":]*)/g, (whole, index: string, path: string) => {
      const source = this.sources[Number(index)];
      return source === undefined ? whole : displayPath({ source, path }) || '.';
    });

  /** `amend` may add to the kustomization once its references are resolved. */
  async add({ content, ...from }: Kustomization, amend?: (staged: JsonMap) => void): Promise<void> {
    this.visited.add(this.pathOf(from.folder));
    const staged: JsonMap = {};
    for (const field of fieldsOf(content, from.where)) staged[field.name] = await this.field(field, from);
    amend?.(staged);
    this.put(joinPath(this.pathOf(from.folder), 'kustomization.yaml'), jsonAsYaml(JSON.stringify(staged)));
  }

  /** Writes a generated file next to a kustomization, and returns the reference to that file. */
  addGenerated(folder: Location, name: string, content: Uint8Array | string): string {
    const path = `${GENERATED}/${this.files.size}/${name}`;
    this.put(joinPath(this.pathOf(folder), path), content);
    return `./${path}`;
  }

  private async field({ name, role, value }: Field, from: Referrer): Promise<unknown> {
    if (role === 'bases') return mapStrings(value, (entry) => this.base(entry, from));
    if (role === 'plugins') return mapStrings(value, (entry) => this.plugins(entry, from));
    if (role === 'files') return mapStrings(value, (entry) => this.file(entry, from));
    if (role === 'patchesOrFiles') return mapStrings(value, (entry) => this.patchOrFile(entry, from));
    if (role === 'settings') return this.settings(value, from);
    if (role === 'nothing') return value;
    const hint = 'Fetch the chart as a source, and put a helmTemplate step before the kustomize step.';
    throw invalid('PluginRefused', from.where, `${name} would have kustomize run helm`, hint);
  }

  /** The fields that name files are the same in a kustomization's entries and in the built-in plugins. */
  private async settings(value: unknown, from: Referrer): Promise<unknown> {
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
  async base(reference: string, from: Referrer): Promise<string> {
    const { location, kind } = await locate(this.context, reference, from, 'any');
    if (kind === 'file') return this.copy(location, from, 'resource');
    const target = this.pathOf(location);
    if (!this.visited.has(target)) await this.add(await readKustomization(this.context, location, from.where));
    const path = posix.relative(`/${this.pathOf(from.folder)}`, `/${target}`);
    return path.startsWith('../') ? path : `./${path}`;
  }

  private async plugins(entry: string, from: Referrer): Promise<string> {
    const plugins = await pluginsAt(this.context, entry, from);
    const staged = await mapLimited(plugins, 1, (plugin) => this.settings(plugin, from));
    return this.addGenerated(from.folder, 'plugins.yaml', streamOf(staged.map((plugin) => JSON.stringify(plugin))));
  }

  private async patchOrFile(entry: string, from: Referrer): Promise<string> {
    return isInline(entry) ? this.addGenerated(from.folder, 'patch.yaml', entry) : this.file(entry, from);
  }

  /** An entry is `key=path`, or a path whose base name is the key. */
  private async keyedFile(entry: string, from: Referrer): Promise<string> {
    const [, key = posix.basename(entry), path = entry] = /^([^=]*)=(.*)$/s.exec(entry) ?? [];
    return `${key}=${await this.file(path, from)}`;
  }

  private async file(reference: string, from: Referrer, use?: FileUse): Promise<string> {
    return this.copy((await locate(this.context, reference, from, 'file')).location, from, use);
  }

  /** A file outside the kustomization's folder is copied in, and a file named like a kustomization is renamed. */
  private async copy(location: Location, { folder }: Referrer, use?: FileUse): Promise<string> {
    const file = await this.context.workspace.readAt(location);
    const { bytes } = file;
    if (use === 'resource') this.resources.push(file);
    // Other ciphertext is looked for in the objects, since an operator or a pod may be meant to decrypt it.
    if (use === 'env' ? isEncryptedDotenv(bytes) : use === 'resource' && hasEncryptedKind(bytes)) {
      throw stillEncrypted(displayPath(location));
    }
    const [path, name] = [this.pathOf(location), posix.basename(location.path)];
    const inner = below(this.pathOf(folder), path);
    if (KUSTOMIZATION_FILES.some((taken) => taken.toLowerCase() === name.toLowerCase())) {
      return this.addGenerated(folder, `${name}.copy`, bytes);
    }
    if (inner === undefined || path.split('/').includes(GENERATED)) return this.addGenerated(folder, name, bytes);
    if (!this.files.has(path)) this.put(path, bytes);
    return `./${inner}`;
  }

  private put(path: string, content: Uint8Array | string): void {
    this.bytes += content.length;
    if (this.files.set(path, content).size > MAX_FILES || this.bytes > 2 * MAX_INPUT_BYTES) {
      throw tooLarge(undefined, `kustomize needs over ${MAX_FILES} files or ${(2 * MAX_INPUT_BYTES) / MIB} MiB`);
    }
  }
}

/** Maps a string, or the strings in a list. kustomize itself refuses other types. */
async function mapStrings(value: unknown, change: (text: string) => Promise<string>): Promise<unknown> {
  if (Array.isArray(value)) return mapLimited(value, 1, (item) => mapStrings(item, change));
  return typeof value === 'string' && value !== '' ? change(value) : value;
}
