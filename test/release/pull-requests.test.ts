import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { APP_API_VERSION } from '../../src/api/app.ts';
import { listAt, textAt } from '../../src/api/json.ts';
import { parseYamlDocuments, toYaml } from '../../src/api/yaml.ts';
import { packagePath, VERSION } from '../../src/host/package.ts';
import { findProgram, pathFolders } from '../../src/host/programs.ts';
import type { Environment } from '../../src/host/subprocess.ts';
import { RENDER_TOOLS } from '../../src/sandbox/render-tools.ts';
import { copySources, NPM_ENVIRONMENT } from '../support/checkout.ts';
import { configMap, manifest } from '../support/manifests.ts';
import { temporaryFolder } from '../support/processes.ts';
import { outputOf, run, type RunResult } from '../support/run.ts';
import { program } from '../support/servers/programs.ts';
import { answerWith } from '../support/servers/web.ts';
import { commitAll, git } from '../support/towline.ts';

const URL = 'https://git.example.com/platform.git';
const PAGE = readFileSync(packagePath('docs/pull-requests.md'), 'utf8');
const [GITHUB = '', GITLAB = ''] = [...PAGE.matchAll(/^```yaml\n(.*?)^```$/gms)].map(([, code = '']) => code);
const parsed = (yaml: string): unknown => parseYamlDocuments(yaml, 'workflow')[0]?.value;

/** A detached checkout, as CI makes it, of a change that deletes one object and misspells a field of another. */
async function pullRequest(): Promise<{ cwd: string; base: string }> {
  const cwd = temporaryFolder();
  const spec = { serviceAccountName: 'deployer', fetch: [{ git: { url: URL, subPath: 'config' } }] };
  mkdirSync(join(cwd, 'config'));
  writeFileSync(join(cwd, 'app.yaml'), toYaml(manifest(APP_API_VERSION, 'App', 'shop', { spec })));
  writeFileSync(join(cwd, 'config/kustomization.yaml'), 'resources: [a.yaml]');
  writeFileSync(join(cwd, 'config/a.yaml'), toYaml(configMap('old')));
  const base = await commitAll(cwd);
  await git(cwd, 'remote', 'add', 'origin', URL.replace('//', '//ci:a-token@'));
  await git(cwd, 'update-ref', 'refs/remotes/origin/main', base);
  await git(cwd, 'checkout', '--detach');
  writeFileSync(join(cwd, 'config/a.yaml'), toYaml(manifest('v1', 'ConfigMap', 'new', { dtaa: {} })));
  await git(cwd, 'commit', '--all', '--message', 'Rename');
  return { cwd, base };
}

/** Keeps all that a job installs in temporary folders, with this checkout as the copy of Towline. */
async function runnerEnvironment(): Promise<Environment> {
  const [origin, home] = [temporaryFolder(), temporaryFolder()];
  copySources(origin);
  await commitAll(origin);
  return {
    ...NPM_ENVIRONMENT,
    TOWLINE: `git+${pathToFileURL(origin).href}`,
    PATH: [join(home, 'bin'), process.env.PATH].join(delimiter),
    TMPDIR: home,
    npm_config_prefix: home,
    GIT_CONFIG_GLOBAL: join(home, 'gitconfig'),
    CONDA_PKGS_DIRS: join(home, 'packages'),
    CONDA_REGISTER_ENVS: 'false',
    MAMBA_REGISTER_ENVS: 'false',
    // ssh2 works without its optional native parts, which take minutes to compile.
    CC: 'false',
    CXX: 'false',
    CONDA: ['micromamba', 'mamba', 'conda'].map((name) => findProgram(name, pathFolders(process.env))).find(Boolean),
  };
}

function bash(script: string, cwd: string, env: Environment): Promise<RunResult> {
  return run('bash', ['-e', '-o', 'pipefail', '-c', `micromamba() { "$CONDA" "$@"; }\n${script}`], { cwd, env });
}

test("the workflows install this version, with the agent's tools, and actionlint accepts GitHub's", async () => {
  for (const workflow of [GITHUB, GITLAB]) {
    expect(workflow).toContain(RENDER_TOOLS.packages.join(' '));
    expect(workflow).toContain(`#v${VERSION}`);
  }
  const args = ['-shellcheck', await program('shellcheck'), '-'];
  expect(await outputOf(await program('actionlint'), args, { input: GITHUB })).toBe('');
}, 600_000);

test("GitHub's job annotates the misspelt field and the deletion, writes a summary and fails", async () => {
  const [{ cwd }, env, temporary] = [await pullRequest(), await runnerEnvironment(), temporaryFolder()];
  const [install = '', check = ''] = listAt(parsed(GITHUB), 'jobs', 'check', 'steps').flatMap(
    (step) => textAt(step, 'run') ?? [],
  );
  const files = { GITHUB_PATH: join(temporary, 'path'), GITHUB_STEP_SUMMARY: join(temporary, 'summary') };
  const installed = await bash(install, temporary, { ...env, ...files });
  expect(installed.code, installed.stderr).toBe(0);
  const PATH = [readFileSync(files.GITHUB_PATH, 'utf8').trim(), env.PATH].join(delimiter);
  const { code, stdout, stderr } = await bash(check, cwd, { ...env, ...files, PATH, GITHUB_BASE_REF: 'main' });
  expect(code, stderr).toBe(1);
  expect(stdout).toMatch(/^::error file=config\/a\.yaml,.*dtaa.*\n::warning file=app\.yaml,line=1,title=1 to prune/m);
  expect(readFileSync(files.GITHUB_STEP_SUMMARY, 'utf8')).toMatch(/1 problem\n.*Deletions \(1\)/s);
}, 900_000);

test("GitLab's job posts the comment and fails", async () => {
  const notes: unknown[] = [];
  const api = await answerWith((request, response) => {
    void text(request).then((form) => {
      notes.push([request.url, request.headers['private-token'], new URLSearchParams(form).get('body')]);
      response.writeHead(201).end('{}');
    });
  });
  const { cwd, base } = await pullRequest();
  const script = ['before_script', 'script'].flatMap((key) => listAt(parsed(GITLAB), 'towline', key)).join('\n');
  const { code, stderr } = await bash(script, cwd, {
    ...(await runnerEnvironment()),
    GITLAB_TOKEN: 'a-token',
    CI_API_V4_URL: `${api}/api/v4`,
    CI_PROJECT_DIR: cwd,
    CI_PROJECT_ID: '7',
    CI_MERGE_REQUEST_IID: '3',
    CI_MERGE_REQUEST_DIFF_BASE_SHA: base,
  });
  expect(code, stderr).toBe(1);
  const comment = readFileSync(join(cwd, 'towline.md'), 'utf8');
  expect(comment).toMatch(/1 problem\n.*dtaa.*Deletions \(1\)/s);
  expect(notes).toEqual([['/api/v4/projects/7/merge_requests/3/notes', 'a-token', comment]]);
}, 900_000);
