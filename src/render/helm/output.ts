import { readdir, readFile, stat } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import { clip } from '../../api/clip.ts';
import type { SourceFile } from '../../api/files.ts';
import { listAt, textAt, valueAt } from '../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import { meaningsOfWord } from '../../api/other-tools/read.ts';
import { HELM_HOOK } from '../../api/other-tools/table.ts';
import { MAX_OUTPUT_LENGTH, outputTooLarge } from '../limits.ts';
import { byPath, type FileOutput } from '../manifests/output.ts';
import { joinPath } from '../paths.ts';
import type { CrdKind } from '../request.ts';

/** As helm 3 and helm 4 word it. */
const DROPPED_HOOK = /skipping unknown hook(?:: |s" hookTypes=)(.*)/g;
const MAX_HOOK_LENGTH = 100;

/** Reads helm's `--output-dir`, which has one file for each template, in a folder that is named after the chart. */
export async function readOutputDir(top: string, chartPath: string): Promise<SourceFile[]> {
  const files: SourceFile[] = [];
  let size = 0;
  for (const entry of await readdir(top, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const file = join(entry.parentPath, entry.name);
    const path = joinPath(chartPath, relative(top, file).split(sep).slice(2).join('/'));
    size += (await stat(file)).size;
    if (size > MAX_OUTPUT_LENGTH) throw outputTooLarge(path);
    files.push({ path, bytes: new Uint8Array(await readFile(file)) });
  }
  return files.sort(byPath);
}

/** helm drops a document whose hook has an event that it does not know, and says so only in its log. */
export function droppedHooksIn(log: string, chartPath: string): FileOutput[] {
  const hooks = new Set(Array.from(log.matchAll(DROPPED_HOOK), ([, hook = '']) => hook.replace(/^"|"$/g, '')));
  return [...hooks].map((hook) => ({
    path: `${joinPath(chartPath, 'templates')} (a document with the unknown hook "${clip(hook, MAX_HOOK_LENGTH)}")`,
    content: 'dropped',
  }));
}

/** Drops the test hooks. helm's `--skip-tests` would also drop a hook that has other events too. */
export function withoutTests(files: readonly FileOutput[]): FileOutput[] {
  const isTest = (json: string): boolean => {
    const events = json.includes(HELM_HOOK) && textAt(JSON.parse(json), 'metadata', 'annotations', HELM_HOOK);
    return (
      typeof events === 'string' &&
      events.split(',').every((event) => meaningsOfWord(HELM_HOOK, event)?.includes('test'))
    );
  };
  return files.map((file) => ({ ...file, objects: file.objects?.filter(({ json }) => !isTest(json)) }));
}

/** Keeps one copy of a CRD that several charts bring. As under `helm install`, a parent's wins over a subchart's. */
export function withoutRepeats(crdFiles: readonly FileOutput[]): FileOutput[] {
  const depthOf = ({ path }: FileOutput): number => path.split('charts/').length;
  const winners = new Map<string, string>();
  for (const { json } of crdFiles.toSorted((a, b) => depthOf(a) - depthOf(b)).flatMap(({ objects = [] }) => objects)) {
    const object = JSON.parse(json) as KubeObject;
    const key = [kindKeyOf(object), object.metadata.namespace, object.metadata.name].join('/');
    if (!winners.has(key)) winners.set(key, json);
  }
  const wanted = new Set(winners.values());
  return crdFiles.map(({ path, objects }) => ({ path, objects: objects?.filter(({ json }) => wanted.delete(json)) }));
}

/** What the cluster will serve once these CRDs are applied. */
export function kindsDefinedBy(crdFiles: readonly FileOutput[]): CrdKind[] {
  const objects = crdFiles.flatMap(({ objects = [] }) => objects.map(({ json }) => JSON.parse(json) as KubeObject));
  return objects
    .filter(({ kind }) => kind === 'CustomResourceDefinition')
    .flatMap(({ spec }) =>
      listAt(spec, 'versions')
        .filter((version) => valueAt(version, 'served') === true)
        .map((version) => ({
          apiVersion: `${textAt(spec, 'group')}/${textAt(version, 'name')}`,
          kind: textAt(spec, 'names', 'kind') ?? '',
          plural: textAt(spec, 'names', 'plural') ?? '',
          namespaced: textAt(spec, 'scope') === 'Namespaced',
        })),
    );
}
