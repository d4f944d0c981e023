import { posix } from 'node:path';
import { GROUP } from '../../../../api/app.ts';
import { asFailure, Failure } from '../../../../api/failure.ts';
import type { FileTree } from '../../../../api/files.ts';
import { listAt, textAt } from '../../../../api/json.ts';
import { groupOf, type KubeObject } from '../../../../api/object.ts';
import { compareText } from '../../../../api/wording.ts';
import { parseYamlDocuments } from '../../../../api/yaml.ts';
import { attempt } from '../../../../host/attempt.ts';
import { mapLimited } from '../../../../host/concurrency.ts';
import { readManifests } from '../../../../render/manifests/read.ts';
import { below, CHART_FILE, isKustomization, isManifestName, joinPath } from '../../../../render/paths.ts';
import type { Declared } from '../apps.ts';
import { append } from '../../../../host/groups.ts';
import { MAX_ENTRIES } from '../limits.ts';

const API_GROUP = /apiVersion["']? *: *["']?([\w.-]+)\/v/g;
const PLACEHOLDER = /\{\{|\$\{/;
const READS_AT_ONCE = 16;

/** The manifests of one side, whether or not an App reads them. A file is parsed only when it is asked for. */
export class Scan {
  /** The files that were asked for, or may hold an App, and cannot be read or parsed. */
  readonly broken = new Map<string, { failure: Failure; isTemplate: boolean }>();
  readonly kustomizationFolders = new Set<string>();
  private readonly byGroup = new Map<string, string[]>();
  private readonly byFolder = new Map<string, string[]>();
  private readonly patches = new Set<string>();
  private readonly parsed = new Map<string, Declared[]>();

  private constructor(private readonly tree: Required<FileTree>) {}

  /** `wanted` is the folder that the command was given. */
  static async of(tree: Required<FileTree>, wanted: string): Promise<Scan> {
    const scan = new Scan(tree);
    const files = await manifestsIn(tree, wanted);
    const groups = await mapLimited(files, READS_AT_ONCE, (file) => scan.groupsIn(file));
    for (const [index, file] of files.entries()) {
      for (const group of groups[index] ?? []) append(scan.byGroup, group, file);
      append(scan.byFolder, posix.dirname(file), file);
      if (isKustomization(file)) scan.kustomizationFolders.add(posix.dirname(file).replace(/^\.$/, ''));
    }
    return scan;
  }

  /** The files that name an API version of this group. */
  filesOf(group: string): readonly string[] {
    return this.byGroup.get(group) ?? [];
  }

  filesBeside(file: string): readonly string[] {
    return this.byFolder.get(posix.dirname(file)) ?? [];
  }

  async objectsOf(group: string): Promise<Declared[]> {
    const objects = await mapLimited(this.filesOf(group), 1, (file) => this.objectsIn(file));
    return objects.flat().filter(({ manifest }) => groupOf(manifest.apiVersion) === group);
  }

  async objectsIn(file: string): Promise<Declared[]> {
    const objects = this.parsed.get(file) ?? (await this.parse(file));
    this.parsed.set(file, objects);
    return objects;
  }

  private async groupsIn(file: string): Promise<Set<string>> {
    try {
      const bytes = Buffer.from(await this.tree.read(file));
      if (isKustomization(file)) for (const patch of patchesIn(file, bytes.toString())) this.patches.add(patch);
      const text = bytes.toString('latin1');
      // In UTF-16, which the agent refuses, every other byte of ASCII text is zero.
      return new Set([...text.replaceAll('\0', '').matchAll(API_GROUP)].map(([, group = '']) => group));
    } catch (error) {
      this.broken.set(file, { failure: asFailure(error, 'fetch'), isTemplate: false });
      return new Set();
    }
  }

  private async parse(file: string): Promise<Declared[]> {
    let bytes: Uint8Array = new Uint8Array();
    try {
      bytes = await this.tree.read(file);
      return (readManifests([{ path: file, bytes }])[0]?.objects ?? []).map(({ json, origin }) => {
        const manifest = JSON.parse(json) as KubeObject;
        const { name, namespace } = manifest.metadata;
        const isTemplate = this.patches.has(file) || this.isInChart(file) || PLACEHOLDER.test(`${name} ${namespace}`);
        return { manifest, file, line: Number(origin.slice(file.length + 1)), isTemplate };
      });
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      const isTemplate = this.patches.has(file) || /\{[{%]|\$\{|^#@/m.test(Buffer.from(bytes).toString());
      if (this.filesOf(GROUP).includes(file)) this.broken.set(file, { failure: error, isTemplate });
      return [];
    }
  }

  private isInChart(file: string): boolean {
    const chart = file.replace(/(?<=^|\/)templates\/.*/s, CHART_FILE);
    return chart !== file && this.filesBeside(chart).includes(chart);
  }
}

function patchesIn(kustomization: string, text: string): string[] {
  const value = text.includes('patches') && attempt(() => parseYamlDocuments(text, kustomization)[0]?.value);
  const paths = [
    ...listAt(value, 'patches').map((patch) => textAt(patch, 'path')),
    ...listAt(value, 'patchesStrategicMerge'),
  ];
  return paths.flatMap((path) => (typeof path === 'string' ? posix.join(kustomization, '..', path) : []));
}

/** Leaves out links to folders, and as the agent does, dot files, unless they lead to `wanted`. */
async function manifestsIn(tree: Required<FileTree>, wanted: string): Promise<string[]> {
  const [folders, files] = [[''], [] as string[]];
  let count = 0;
  for (const folder of folders) {
    // A submodule cannot be listed.
    const { kinds } = await tree.entries(folder).catch((error: unknown) => {
      if (error instanceof Failure && error.details.reason === 'UnreadableFile') return { kinds: [] };
      throw error;
    });
    if ((count += kinds.length) > MAX_ENTRIES)
      throw new Error(`the checkout has more than ${MAX_ENTRIES} files and folders`);
    for (const [name, kind] of kinds) {
      if (name.startsWith('.') && below(joinPath(folder, name), wanted) === undefined) continue;
      if (kind === 'folder') folders.push(joinPath(folder, name));
      else if (isManifestName(name)) files.push(joinPath(folder, name));
    }
  }
  return files.sort(compareText);
}
