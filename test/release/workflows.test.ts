import { readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listAt, textAt, valueAt, type JsonMap } from '../../src/api/json.ts';
import { parseYamlDocuments } from '../../src/api/yaml.ts';
import { bundledObjects, installManifests } from '../../src/host/manifests.ts';
import { packagePath, VERSION } from '../../src/host/package.ts';
import { copySources, NPM_ENVIRONMENT } from '../support/checkout.ts';
import { temporaryFolder } from '../support/processes.ts';
import { outputOf, run } from '../support/run.ts';
import { program } from '../support/servers/programs.ts';
import { shellBlocksOf } from '../support/towline.ts';

const WORKFLOWS = readdirSync(packagePath('.github/workflows')).map((name) => `.github/workflows/${name}`);
const DIGEST = `sha256:${'0'.repeat(64)}`;
const TAG = `v${VERSION}`;

test('actionlint and shellcheck find nothing', { timeout: 600_000 }, async () => {
  const [actionlint, shellcheck] = [await program('actionlint'), await program('shellcheck')];
  const cwd = packagePath('');
  expect(await outputOf(actionlint, ['-shellcheck', shellcheck, ...WORKFLOWS], { cwd })).toBe('');
  expect(await outputOf(shellcheck, ['.ci/run', '.ci/release'], { cwd })).toBe('');
});

test.for(WORKFLOWS)('%s grants rights job by job, pins its actions, and expands nothing in a shell line', (file) => {
  const [workflow] = bundledObjects(file);
  const jobs = Object.values(valueAt(workflow, 'jobs') as JsonMap);
  const steps = jobs.flatMap((job) => listAt(job, 'steps'));
  const actions = steps.flatMap((step) => textAt(step, 'uses') ?? []);
  expect(valueAt(workflow, 'permissions')).toEqual({});
  expect(jobs.filter((job) => valueAt(job, 'permissions') === undefined)).toEqual([]);
  expect(actions).not.toEqual([]);
  expect(actions.filter((action) => !/@[0-9a-f]{40}$/.test(action))).toEqual([]);
  expect(steps.filter((step) => textAt(step, 'run')?.includes('${{'))).toEqual([]);
});

test.for<[string[], string]>([
  [['check'], 'usage'],
  [['check', VERSION], 'not of the form v1.2.3'],
  [['check', `${TAG}-rc.1`], 'not of the form v1.2.3'],
  [['check', 'v99.0.0'], 'package.json has no line'],
  [['files', TAG, 'a/b|c', DIGEST, 'out'], 'OWNER/REPOSITORY'],
  [['files', TAG, 'a/b', 'null', 'out'], 'digest'],
])('.ci/release %j is refused', async ([args, cause]) => {
  const cwd = temporaryFolder();
  const result = await run(packagePath('.ci/release'), args, { cwd });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) as string });
  expect(readdirSync(cwd)).toEqual([]);
});

test.for(['deploy/deployment.yaml', 'chart/Chart.yaml', 'CHANGELOG.md'])(
  'another version in %s is refused',
  async (file) => {
    const cwd = temporaryFolder();
    copySources(cwd);
    writeFileSync(join(cwd, file), readFileSync(join(cwd, file), 'utf8').replaceAll(VERSION, `${VERSION}0`));
    expect((await run('.ci/release', ['check', TAG], { cwd })).stderr).toContain(`${file} has no line`);
  },
);

test("the manual's commands make the files of a release, which all name its image", { timeout: 600_000 }, async () => {
  const [cwd, prefix] = [temporaryFolder(), temporaryFolder()];
  copySources(cwd);
  symlinkSync(packagePath('node_modules'), join(cwd, 'node_modules'));
  const env = { ...NPM_ENVIRONMENT, TAG, DIGEST, REPOSITORY: 'Example/Towline' };
  await outputOf('bash', ['-ec', shellBlocksOf('docs/releasing.md').join('')], { cwd, env });
  const out = join(cwd, 'release');
  const [chart, npmPackage] = [`towline-${VERSION}.tgz`, `towline-npm-${VERSION}.tgz`];
  const checked = await outputOf('sha256sum', ['--check', 'SHA256SUMS'], { cwd: out });
  expect(checked.match(/^.*(?=: OK$)/gm)?.sort()).toEqual(['install.yaml', 'sbom.cdx.json', chart, npmPackage]);

  const image = `ghcr.io/example/towline:${VERSION}`;
  const manifest = readFileSync(join(out, 'install.yaml'), 'utf8');
  const objects = parseYamlDocuments(manifest, 'install.yaml').map(({ value }) => value);
  expect(objects).toEqual(installManifests({ image: `${image}@${DIGEST}` }));
  expect(await outputOf('helm', ['template', join(out, chart)])).toContain(`image: "${image}"`);

  const sbom: unknown = JSON.parse(readFileSync(join(out, 'sbom.cdx.json'), 'utf8'));
  const components = listAt(sbom, 'components').map((component) => textAt(component, 'name'));
  expect(components).toContain('undici');
  expect(components).not.toContain('vitest');

  await outputOf('npm', ['install', '--ignore-scripts', '--prefix', prefix, join(out, npmPackage)], { env });
  const installed = join(prefix, 'node_modules/@example/towline');
  expect(JSON.parse(readFileSync(join(installed, 'package.json'), 'utf8'))).toMatchObject({
    repository: { url: 'git+https://github.com/Example/Towline.git' },
  });
  expect(await outputOf(join(prefix, 'node_modules/.bin/towline'), ['install', '--dry-run'])).toBe(manifest);
  // `towline dev` loads this for its Docker route.
  const load = "console.log(typeof (await import('testcontainers')).GenericContainer)";
  expect(await outputOf(process.execPath, ['--input-type=module', '--eval', load], { cwd: installed })).toBe(
    'function\n',
  );
});
