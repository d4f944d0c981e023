import { chmod, readdir, readFile, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../../src/host/package.ts';
import { MAX_BINDINGS, MAX_CRDS, MAX_DIRECTORIES } from '../../../src/render/stack/behaviors.ts';
import { towline } from '../../support/commands.ts';
import { outputOf, type RunOptions, type RunResult } from '../../support/run.ts';
import { REGISTRY_LOGIN, startRegistry } from '../../support/servers/registry.ts';
import { chart, packaged, under } from '../render/engines.ts';
import { configMap, folderWith, namesOf, type Files } from '../render/rig.ts';
import { stackFiles } from '../render/stack-files.ts';

const refusal = (words: string): object => ({ code: 1, stdout: '', stderr: expect.stringContaining(words) });

function stackIn(cwd: string): (line: string, options?: RunOptions) => Promise<RunResult> {
  return (line, options) => towline(['stack', ...line.split(' ')], { cwd, ...options });
}

test('init and crd init keep hand-written files and comments, and the stack builds', async () => {
  const template = `${configMap('a')}data: {size: {{ .Values.size | quote }} }`;
  const cwd = await folderWith({
    'my-shop.tgz': await packaged(chart({ 'values.yaml': 'size: 2', 'templates/a.yaml': template }, 'my-shop')),
    's/taken/mine.txt': 'mine',
    's/.env': 'PASSWORD=1',
  });
  const stack = stackIn(cwd);
  const read = (path: string): Promise<string> => readFile(join(cwd, path), 'utf8');
  expect((await stack('init s --from-chart my-shop.tgz')).stdout).toContain('s/crds/myshop.yaml created');
  await writeFile(join(cwd, 's/stack.yaml'), `\uFEFF${await read('s/stack.yaml')}# Mine.\n`.replaceAll('\n', '\r\n'));
  expect(await stack('crd init On a.io --dir s --engine nunjucks')).toMatchObject({ code: 0 });
  const before = await read('s/stack.yaml');
  expect(before).toContain('# Mine.\r\n');

  const refused = await Promise.all(
    ['init s', 'crd init Taken a.io --dir s', 'build s --output-file s/.env'].map((line) => stack(line)),
  );
  expect(refused).toMatchObject(['s/stack.yaml exists', 's/taken exists', 's/.env exists'].map(refusal));
  expect([await read('s/stack.yaml'), await read('s/.env')]).toEqual([before, 'PASSWORD=1']);
  expect(await readdir(join(cwd, 's/crds'))).toEqual(['myshop.yaml', 'on.yaml']);

  const built = await stack('build s');
  expect(built.stderr).toMatch(/^myshops.example.com: .* gives 1 object\nons.a.io: .* gives 1 object\n$/);
  expect(await outputOf('tar', ['-tzf', 's/.towline/stack.tgz'], { cwd })).toMatch(/^(?!.*\.env).*\nstack\.yaml\n/s);
  const { stdout } = await towline(['render', 's', '--engine', 'stack'], { cwd });
  expect(stdout).toContain('defaults:\n    size: 2\n');
});

test.for<[string, string, Files]>([
  ['crd init blog a.io', '"blog" is not a valid kind', {}],
  ['init . --from-chart .', "cannot be the stack's own folder", chart()],
  [
    'build',
    'examples/a.yaml:1: values: spec.typo is not in the schema',
    under('examples', { 'a.yaml': '{apiVersion: example.com/v1, kind: Blog, metadata: {name: a}, spec: {typo: 1}}' }),
  ],
  ['install example.com/blog:1', 'put oci:// before its name', {}],
])('stack %s says: %s', async ([line, words, files]) => {
  expect(await stackIn(await folderWith({ ...stackFiles(), ...files }))(line)).toMatchObject(refusal(words));
});

test("publish logs in with docker's config, its helper or a password, and gives what an App can fetch", async () => {
  const [registry, cwd] = await Promise.all([startRegistry({ auth: 'token' }), folderWith(stackFiles())]);
  const { username, password } = REGISTRY_LOGIN;
  const helpers = await folderWith({
    'config.json': JSON.stringify({ auths: { [registry.host]: {} }, credsStore: 'test' }),
    'docker-credential-test': `#!/bin/sh\n[ "$1 $(cat)" = "get ${registry.host}" ] && echo '${JSON.stringify({ Username: username, Secret: password })}'`,
  });
  await chmod(join(helpers, 'docker-credential-test'), 0o755);
  const publish = (name: string, DOCKER_CONFIG: string, input?: string): Promise<RunResult> =>
    stackIn(cwd)(`publish ${registry.host}/${name}`, {
      env: { DOCKER_CONFIG, PATH: `${helpers}${delimiter}${process.env.PATH}` },
      input,
    });

  const first = await publish('blog:1', registry.dir);
  const digest = await registry.crane('digest', `${registry.host}/blog:1`);
  expect(first).toMatchObject({ code: 0, stdout: `oci://${registry.host}/blog:1@${digest}\n` });
  const [helped, typed, anonymous] = await Promise.all([
    publish('blog:2', helpers),
    publish(`other:1 --username ${username}`, cwd, `${password}\n`),
    publish('public/blog:1', cwd),
  ]);
  for (const { stdout } of [helped, typed]) expect(stdout).toContain(digest);
  expect(anonymous).toMatchObject(refusal('Log in with docker login'));

  const fetch = [{ image: { url: first.stdout.trim(), secretRef: { name: 'login' } } }];
  const referenced = { 'Secret/login': REGISTRY_LOGIN };
  expect(await namesOf({}, { fetch, referenced, template: [{ stack: {} }] })).toEqual(['blogs.example.com']);
});

test("the guide's stack.yaml is valid, and its limits are the limits in the code", async () => {
  const page = await readFile(packagePath('docs/stacks.md'), 'utf8');
  const files: Files = { 'stack.yaml': /^```yaml\n(behaviors:.*?)^```$/ms.exec(page)?.[1] ?? '' };
  for (const path of ['crds/wordpressinstance.yaml', 'wordpress/site.yaml', 'check/job.yaml']) {
    files[path] = await readFile(packagePath(`examples/wordpress/kustomize/${path}`), 'utf8');
  }
  const template = [{ stackInstance: { crd: 'wordpressinstance.wordpress.example.com' } }];
  expect(await namesOf(files, { template, values: { host: 'a.io' } })).toEqual([
    ...Array(4).fill('shop-site'),
    'check',
  ]);
  for (const row of [`stack | ${MAX_CRDS} |`, `hook | ${MAX_DIRECTORIES} |`, `directory | ${MAX_BINDINGS} |`]) {
    expect(page).toContain(row);
  }
});
