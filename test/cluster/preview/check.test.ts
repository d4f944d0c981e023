import { expect } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { eventually } from '../../support/eventually.ts';
import { Family } from '../../support/family.ts';
import { annotated, claim, configMap } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';
import { git } from '../../support/towline.ts';
import { checkIn } from '../../unit/cli/check/rig.ts';
import { folderOf } from './rig.ts';

test('the agent deletes what towline check lists as pruned, and nothing else', async ({ tenant }) => {
  const noWait = { deploy: [{ apply: { wait: false } }] };
  const family = await Family.of(tenant, noWait);
  const [stays, team, orphans, old, fresh] = [
    family.app('stays'),
    family.app('team', 'team', noWait),
    family.app('orphans', 'orphans', { noopDelete: true }),
    family.app('old', 'renamed'),
    family.app('fresh', 'renamed'),
  ];
  const grandchild = family.app('grandchild', 'grandchild', noWait);
  const marked = annotated(configMap('marked'), { 'towline.dev/prune': 'false' });
  const folders = {
    root: [stays, team, orphans, old].map(({ manifest }) => manifest),
    stays: [configMap('same'), configMap('dropped')],
    team: [grandchild.manifest, configMap('moves'), configMap('of-team')],
    grandchild: [configMap('of-grandchild'), claim('data'), marked],
    orphans: [configMap('orphan')],
    renamed: [configMap('of-renamed')],
  };
  await family.install({
    ...folders,
    top: [{ ...family.parent.manifest, metadata: { name: 'root', namespace: tenant.namespace } }],
  });
  const objects = Object.values(folders).flat();
  const uids = async (): Promise<unknown[]> =>
    Promise.all(objects.map(async (one) => (await tenant.get(one))?.metadata.uid));
  await Promise.all([stays, team, orphans, old, grandchild].map((app) => app.succeeded()));
  const before = await uids();
  expect(before).not.toContain(undefined);

  await family.push({
    root: [stays.manifest, fresh.manifest],
    stays: [configMap('same'), configMap('moves')],
    team: null,
  });
  const clone = folderOf({});
  await git(clone, 'clone', family.repository.dir, '.');
  const { findings, report } = await checkIn(clone, '--base', 'HEAD~1', '--repo', family.repository.url);
  const nameOf = ({ kind, metadata }: KubeObject): string => `${kind} ${metadata.name}`;
  const pruned = (report.changes?.apps ?? [])
    .flatMap((app) => app.objects)
    .flatMap(({ action, kind, name }) => (action === 'prune' ? `${kind} ${name}` : []));
  expect([findings, pruned.length]).toEqual([[], 7]);

  await Promise.all([family.parent, stays, fresh].map((app) => app.succeeded()));
  await eventually(async () => {
    const after = await uids();
    expect(
      objects
        .filter((_, index) => after[index] !== before[index])
        .map(nameOf)
        .sort(),
    ).toEqual(pruned.sort());
  });
});
