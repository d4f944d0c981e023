import { expect } from 'vitest';
import { valueAt } from '../../../src/api/json.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { Family } from '../../support/family.ts';
import { appOf, configMap } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';
import { writesOf } from '../../support/writes.ts';

const APPS = { folders: { match: ['apps/*', '!apps/old'], targetPath: 'apps' } };

/** The template of a child App that deploys `app.path`. */
function child({ repository }: Family, name: string, values = '{}'): string {
  return `---
apiVersion: towline.dev/v1alpha1
kind: App
metadata:
  name: ${name}
spec:
  serviceAccountName: deployer
  fetch:
    - git:
        url: ${repository.url}
        subPath: {{ app.path }}
  values: ${values}
`;
}

test.concurrent(
  'each folder is an App, and a commit writes only the Apps that it adds or removes',
  async ({ tenant }) => {
    const family = await Family.of(tenant, { valuesFrom: [APPS] });
    const [a, b, c] = [family.app('a'), family.app('b'), family.app('c')];
    const { parent } = family;
    const root = { 'apps.yaml.njk': `{% for app in values.apps %}\n${child(family, '{{ app.name }}')}{% endfor %}` };
    await family.install({
      root,
      'apps/a': [configMap('of-a')],
      'apps/b': [configMap('of-b')],
      'apps/old': [configMap('old')],
    });
    await Promise.all([a.succeeded(), b.succeeded()]);
    const { generated } = await parent.succeeded();
    const query = 'apps/*, !apps/old';
    expect(generated).toEqual([{ targetPath: 'apps', kind: 'folders', query, count: 2, items: ['apps/a', 'apps/b'] }]);

    let seen = (await writesOf(tenant)).length;
    const newWrites = async (): Promise<string[]> => {
      const writes = (await writesOf(tenant)).slice(seen);
      seen += writes.length;
      return writes;
    };
    await family.push({ 'apps/c': [configMap('of-c')] });
    await Promise.all([c.succeeded(), parent.succeeded()]);
    expect(await newWrites()).toEqual(['+c', '+of-c']);
    expect((await parent.succeeded()).history?.[0]?.causes).toEqual([{ kind: 'Generator', name: 'apps' }]);

    await family.push({ 'apps/a': [configMap('of-a', { key: 'new' })], apps: { 'README.md': '' } });
    await a.succeeded();
    expect((await parent.succeeded()).history).toHaveLength(2);
    expect(await newWrites()).toEqual(['~of-a']);

    await family.push({ apps: { c: null, lost: { link: 'nowhere' } } });
    expect(await parent.failed('InvalidLink')).toContain('spec.valuesFrom[0].folders: apps/lost');
    expect((await parent.get()).status?.generated).toMatchObject([{ count: 3 }]);
    expect(await newWrites()).toEqual([]);

    await family.push({ apps: { lost: null } });
    await tenant.gone(c.manifest);
    expect((await parent.succeeded()).generated).toMatchObject([{ count: 2 }]);
    expect(await tenant.present(...['of-a', 'of-b', 'of-c', 'old'].map((name) => configMap(name)))).toEqual([
      'of-a',
      'of-b',
    ]);
  },
);

test.concurrent(
  'two nested loops give an App for each folder and file, and a broken file removes none',
  async ({ tenant }) => {
    const family = await Family.of(tenant, {
      valuesFrom: [APPS, { files: { match: ['root/envs/*'], targetPath: 'envs' } }],
    });
    const names = ['a-dev', 'a-prod', 'b-dev', 'b-prod'];
    const children = names.map((name) => family.app(name));
    const body = child(family, '{{ app.name }}-{{ env.name }}', '{{ env.content }}');
    const app = {
      'a.yaml.njk': toYaml(configMap('NAME', { kind: 'KIND' }))
        .replace('NAME', '{{ app.name }}')
        .replace('KIND', '{{ values.kind }}'),
    };
    await family.install({
      root: {
        'apps.yaml.njk': `{% for app in values.apps %}{% for env in values.envs %}\n${body}{% endfor %}{% endfor %}`,
      },
      'root/envs': { 'dev.yaml': 'kind: small', 'prod.json': '{"kind": "large"}' },
      'apps/a': app,
      'apps/b': app,
    });
    const kinds = async (): Promise<unknown[]> => {
      await Promise.all([family.parent, ...children].map((each) => each.succeeded()));
      return Promise.all(names.map(async (name) => valueAt(await tenant.live(configMap(name)), 'data', 'kind')));
    };
    expect(await kinds()).toEqual(['small', 'large', 'small', 'large']);

    await family.push({ 'root/envs': { 'prod.json': '{\n"kind": ' } });
    expect(await family.parent.failed('InvalidYaml')).toContain('spec.valuesFrom[1].files: root/envs/prod.json:2');
    expect(await tenant.present(...names.map((name) => appOf(name, {})))).toEqual(names);

    await family.push({ 'root/envs': { 'prod.json': '{"kind": "huge"}', 'prod.yaml': 'kind: other' } });
    expect(await family.parent.failed('DuplicateObject')).toContain('a-prod');

    await family.push({ 'root/envs': { 'prod.yaml': null } });
    await family.parent.succeeded();
    expect(await kinds()).toEqual(['small', 'huge', 'small', 'huge']);
  },
);
