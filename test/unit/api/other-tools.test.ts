import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { otherToolsPage } from '../../../scripts/generate/other-tools.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { markThatLeavesOut } from '../../../src/api/other-tools/hooks.ts';
import { hasMarkMeaning } from '../../../src/api/other-tools/read.ts';
import { runOrder, runsOf } from '../../../src/apply/hooks/marks.ts';
import { protectionOf, replaceObstacle } from '../../../src/apply/protection.ts';
import { packagePath } from '../../../src/host/package.ts';
import { annotated, job } from '../../support/manifests.ts';

type Marks = Record<string, string>;

const [HELM, ARGO] = ['helm.sh/hook', 'argocd.argoproj.io/hook'];
const [OPTIONS, LOCAL] = ['argocd.argoproj.io/sync-options', 'config.kubernetes.io/local-config'];
const marked = (marks: Marks, name = 'a'): KubeObject => annotated(job(name), marks);

test('docs/other-tools.md is what `npm run generate` writes', async () => {
  expect(await readFile(packagePath('docs/other-tools.md'), 'utf8')).toBe(otherToolsPage());
});

test.for<[Marks, boolean]>([
  [{ [OPTIONS]: 'Replace=true, Validate=false, Force=true' }, true],
  [{ [OPTIONS]: 'Replace=true' }, false],
  [{ [OPTIONS]: 'Force=true' }, false],
  [{ [OPTIONS]: 'Force=true,Replace=true,Prune=false' }, false],
  [{ 'kustomize.toolkit.fluxcd.io/force': 'Enabled' }, true],
  [{ 'kustomize.toolkit.fluxcd.io/force': 'Disabled' }, false],
  [{ 'kustomize.toolkit.fluxcd.io/force': 'enabled', 'towline.dev/replace': 'false' }, false],
  [{ 'kapp.k14s.io/update-strategy': 'always-replace' }, true],
  [{ 'kapp.k14s.io/update-strategy': '' }, false],
])('%j allows a replacement: %s', ([marks, allows]) => {
  expect(replaceObstacle(marked(marks), job('a')) === undefined).toBe(allows);
});

test.for<[Marks, string[] | undefined]>([
  [{ [HELM]: 'post-install', [ARGO]: 'Sync' }, undefined],
  [{ [HELM]: 'post-install', [ARGO]: 'PreSync' }, ['pre-install', 'pre-upgrade']],
  [{ [HELM]: 'post-install', [ARGO]: 'Skip' }, []],
  [{ [HELM]: 'Post-Install', [ARGO]: 'presync' }, ['post-install']],
  [{ [ARGO]: 'Sync', 'towline.dev/hook': 'pre-delete' }, ['pre-delete']],
  [{ [HELM]: 'crd-install' }, undefined],
  [{ [HELM]: 'constructor' }, []],
])('%j runs at %j', ([marks, runs]) => {
  expect(runsOf({ manifest: marked(marks), origin: '' })).toEqual(runs);
});

test.for<[Marks, string | undefined]>([
  [{ [ARGO]: 'Skip', [HELM]: 'pre-install' }, ARGO],
  [{ [ARGO]: 'Skip,PreSync' }, undefined],
  [{ [ARGO]: 'Skip', 'towline.dev/plan': 'backup' }, undefined],
  [{ [LOCAL]: 'true', [ARGO]: 'PreSync' }, LOCAL],
  [{ [LOCAL]: 'false' }, undefined],
])('%j is left out by %s', ([marks, name]) => {
  expect(markThatLeavesOut(marked(marks))).toBe(name);
});

test("Flux's Ignore keeps a live object, and kapp's skip writes once", () => {
  expect(protectionOf(marked({ 'kustomize.toolkit.fluxcd.io/ssa': 'Ignore' })).verdict).toBe('keep');
  expect(hasMarkMeaning(marked({ 'kapp.k14s.io/update-strategy': 'skip' }), 'write once')).toBe(true);
});

test("a hook's order follows the tool whose mark runs it", () => {
  const orderOf = (marks: Marks): string[] => {
    const hook = (name: string, weight: string, wave: string): { manifest: KubeObject } => ({
      manifest: marked({ ...marks, 'helm.sh/hook-weight': weight, 'argocd.argoproj.io/sync-wave': wave }, name),
    });
    const groups = runOrder([hook('light', '1', '2'), hook('early', '2', '1')]);
    return groups.flat().map(({ manifest }) => manifest.metadata.name);
  };
  expect(orderOf({ [HELM]: 'pre-install' })).toEqual(['light', 'early']);
  expect(orderOf({ [HELM]: 'pre-install', [ARGO]: 'PreSync' })).toEqual(['early', 'light']);
});
