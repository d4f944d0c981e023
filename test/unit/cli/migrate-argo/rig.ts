import { expect } from 'vitest';
import type { JsonMap } from '../../../../src/api/json.ts';
import type { KubeObject } from '../../../../src/api/object.ts';
import { toYaml } from '../../../../src/api/yaml.ts';
import { ARGO } from '../../../../src/cli/commands/migrate/argo/tool.ts';
import { withCheckout } from '../../../../src/cli/commands/migrate/checkout/checkout.ts';
import type { Checkout, Conversion, NamedDraft } from '../../../../src/cli/commands/migrate/tool.ts';
import { folderTree } from '../../../../src/fetch/folder.ts';
import { folderWith, type Files } from '../../render/rig.ts';
import { URL } from './sets.ts';

export function argo(kind: string, name: string, spec: JsonMap, metadata: JsonMap = {}): string {
  return `---\n${toYaml({ apiVersion: 'argoproj.io/v1alpha1', kind, metadata: { name, ...metadata }, spec })}`;
}

export function specOf(path: string, source: JsonMap = {}, more: JsonMap = {}): JsonMap {
  return {
    project: 'default',
    source: { repoURL: URL, path, ...source },
    destination: { name: 'in-cluster', namespace: 'live' },
    syncPolicy: { automated: { prune: true, selfHeal: true } },
    ...more,
  };
}

export function application(name: string, ...spec: Parameters<typeof specOf>): string {
  return argo('Application', name, specOf(...spec));
}

export async function inCheckout<T>(files: Files, work: (checkout: Checkout) => Promise<T>): Promise<T> {
  return inFolder(await folderWith(files), work);
}

export function inFolder<T>(top: string, work: (checkout: Checkout) => Promise<T>): Promise<T> {
  const local = { top, folder: '', tree: folderTree(top), remotes: [URL], branch: 'main', refs: [] };
  return withCheckout(local, ({ checkout }) => work(checkout));
}

export function conversionsOf(files: Files): Promise<Conversion[]> {
  return inCheckout(files, (checkout) => ARGO.read(checkout));
}

export async function objectsOf(checkout: Checkout, app: NamedDraft | undefined): Promise<KubeObject[]> {
  const render = app && (await checkout.render(app));
  expect(render).toMatchObject({ state: 'rendered' });
  return render?.state === 'rendered' ? render.objects : [];
}

export function draftOf({ metadata, spec }: KubeObject): NamedDraft {
  return { name: metadata.name, namespace: metadata.namespace, spec: spec as JsonMap };
}

export function namesOf(objects: readonly KubeObject[]): string[] {
  return objects.map(({ metadata }) => metadata.name).sort();
}

/** Why it is skipped or needs an edit. It is empty if it is converted. */
export function troubleOf({ failure, notes }: Conversion): string {
  return failure ?? notes.flatMap(({ field, text, pauses }) => (pauses ? `${field} ${text}` : [])).join('\n');
}
