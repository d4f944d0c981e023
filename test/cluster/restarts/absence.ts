import { expect } from 'vitest';
import { LABEL } from '../../../src/api/marks.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { annotated, configMap, secret } from '../../support/manifests.ts';
import { agent, editRecord, test } from './rig.ts';

const [a, b, c] = [configMap('a'), configMap('b'), configMap('c')];

test.concurrent.for([
  ['its render and its list of manifests', true, true, /b\.yaml: this file held objects/],
  ['only its list of manifests', false, true, /b\.yaml: this file held objects/],
  ['only its render', true, false, /b\.yaml: this file held objects/],
  ['neither', false, false, /b\.yaml: this gives no object, and may have held ConfigMap \S+\/b/],
] as const)(
  'a manifest breaks while the agent is down, and the App has %s',
  async ([, hasRender, hasList, message], { own: tenant }) => {
    const files = { 'a.yaml': toYaml(a), 'b.yaml': toYaml(b), 'c.yaml': toYaml(c), 'ci.yaml': 'on: push' };
    const app = await tenant.deployed(files);
    await agent.restart(async () => {
      await app.push({ 'b.yaml': '404: Not Found' });
      for (const render of hasRender ? [] : await tenant.list(secret('any'), LABEL.storedFor))
        await tenant.delete(render);
      if (!hasList) await editRecord(tenant, app, /"manifestFiles":\{.*?\},/, '');
    });
    expect(await app.failed('InvalidManifest')).toMatch(message);
    expect(await tenant.present(a, b, c)).toEqual(['a', 'b', 'c']);
    await app.deploy({ 'b.yaml': toYaml(b), 'c.yaml': null });
    expect(await tenant.present(a, b, c)).toEqual(['a', 'b']);
  },
);

test.concurrent('an object gains a misspelt hook event, and the render is lost', async ({ own: tenant }) => {
  const app = await tenant.deployed([a, b, c]);
  await agent.restart(async () => {
    await app.push([a, annotated(b, { 'helm.sh/hook': 'post-instal' })]);
    for (const render of await tenant.list(secret('any'), LABEL.storedFor)) await tenant.delete(render);
  });
  await app.succeeded();
  expect(await tenant.present(a, b, c)).toEqual(['a', 'b']);
});
