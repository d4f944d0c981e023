import { expect, test } from 'vitest';
import { appCrd, definitionCrd, healthRuleCrd, predefinedCrd } from '../../../scripts/generate/crds.ts';
import { valueAt } from '../../../src/api/json.ts';
import { installManifests } from '../../../src/host/manifests.ts';
import { VERSION } from '../../../src/host/package.ts';

test('the CRDs in deploy/ are current (if not, run `npm run generate`)', () => {
  expect(installManifests().filter(({ kind }) => kind === 'CustomResourceDefinition')).toEqual([
    appCrd(),
    definitionCrd(),
    predefinedCrd(),
    healthRuleCrd(),
  ]);
});

test("the Deployment names this version's image", () => {
  const deployment = installManifests().find(({ kind }) => kind === 'Deployment');
  expect(valueAt(deployment, 'spec', 'template', 'spec', 'containers', '0', 'image')).toBe(`towline:${VERSION}`);
});
