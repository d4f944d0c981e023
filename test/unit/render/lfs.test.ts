import { expect, test } from 'vitest';
import { chart } from './engines.ts';
import { configMap, HEAD, render, type Files } from './rig.ts';

const LOGO = { 'logo.png': `version https://git-lfs.github.com/spec/v1\noid sha256:${'a'.repeat(64)}\nsize 12\n` };

test.for<[string, Files]>([
  ['a template', { 'a.yaml.njk': `${HEAD}data: {logo.png: {{ readFile("logo.png") }} }` }],
  ['a chart', chart({ 'templates/a.yaml': `${HEAD}binaryData: {logo.png: {{ .Files.Get "logo.png" | b64enc }} }` })],
  ['a kustomization', { 'kustomization.yaml': 'secretGenerator: [{name: a, files: [logo.png]}]' }],
])('a Git LFS pointer that %s puts into an object is refused', async ([, files]) => {
  await expect(render({ ...files, ...LOGO })).rejects.toThrow(/logo.png in .* is a Git LFS pointer/);
});

test('a Git LFS pointer that a chart does not use does no harm', async () => {
  expect((await render(chart({ 'templates/a.yaml': configMap('a'), ...LOGO }))).objects).toHaveLength(1);
});
