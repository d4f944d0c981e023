import { expect } from 'vitest';
import { chartOf } from '../../support/charts.ts';
import { towline } from '../../support/commands.ts';
import { configMap, namespace, withMetadata } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';
import { diff, folderOf } from '../preview/rig.ts';

test("a chart's object that names no namespace goes to the release's, also through kustomize", async ({ tenant }) => {
  const release = `${tenant.namespace}-release`;
  await tenant.create(namespace(release));
  const named = withMetadata(configMap('named'), { namespace: tenant.namespace });
  const files = chartOf([configMap('unnamed'), named]);
  const template = [
    { helmTemplate: { namespace: release } },
    { kustomize: { commonAnnotations: { by: 'kustomize' } } },
  ];
  const app = await tenant.deployed(files, { template });
  const placed = withMetadata(configMap('unnamed'), { namespace: release });
  expect([await tenant.present(placed, named), await tenant.present(configMap('unnamed'))]).toEqual([
    ['unnamed', 'named'],
    [],
  ]);
  await diff(tenant, ['app'], 0);
  const { stderr } = await towline(['render', '-f', '-', '--local', folderOf(files)], {
    input: JSON.stringify(app.manifest),
  });
  expect(stderr).toContain(`name no namespace go to ${release}`);

  // The chart renders the same manifests, and yet its object moves.
  await (await app.change({ template: [{ helmTemplate: {} }, template[1]] })).succeeded();
  expect([await tenant.present(placed), await tenant.present(configMap('unnamed'))]).toEqual([[], ['unnamed']]);
});
