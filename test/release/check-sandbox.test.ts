import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { KubeObject } from '../../src/api/object.ts';
import type { CheckReport } from '../../src/cli/commands/check/report.ts';
import { packagePath } from '../../src/host/package.ts';
import { appOf, configMap, deployment, namespace, secret, service } from '../support/manifests.ts';
import { temporaryFolder } from '../support/processes.ts';
import { outputOf, run } from '../support/run.ts';
import { checkInSandbox, inNamespace, REPOSITORY, rootOf, writeObjects } from '../support/sandbox-cases.ts';
import { commitAll, git, MAIN } from '../support/towline.ts';

function linesOf({ findings }: CheckReport): string[] {
  return findings.map(({ level, reason, file, object }) => [level, reason, file, object?.kind].join(' ').trim());
}

test('the sandbox takes every example, with the rights that it declares', async () => {
  const dir = temporaryFolder();
  cpSync(packagePath('examples'), join(dir, 'examples'), { recursive: true });
  await commitAll(dir);
  const { report, code, stderr } = await checkInSandbox(dir, '--repo', 'https://git.example.com/towline.git');

  expect(report.findings.filter(({ level, reason }) => level === 'problem' || reason === 'UnknownRights')).toEqual([]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: 'Starting a throwaway control plane on 127.0.0.1.\n' });
});

test('each cluster that changes gets a control plane of its own', async () => {
  const selecting = (app: string): KubeObject =>
    deployment('web', '1', {
      selector: { matchLabels: { app } },
      template: { metadata: { labels: { app } }, spec: { containers: [{ name: 'web', image: 'web' }] } },
    });
  const edge = appOf('edge', {
    cluster: { kubeconfigSecretRef: { name: 'edge' }, namespace: 'gitops' },
    fetch: [{ git: { url: REPOSITORY, subPath: 'edge' } }],
  });
  const dir = temporaryFolder();
  for (const name of ['dev', 'staging', 'prod']) {
    writeObjects(dir, {
      [`clusters/${name}/root.yaml`]: rootOf(name),
      [`${name}/web.yaml`]: [
        selecting(name),
        service('web', { type: 'NodePort', ports: [{ port: 80, nodePort: 30_080 }] }),
      ],
    });
  }
  writeObjects(dir, {
    'prod/edge.yaml': inNamespace('gitops', edge, secret('edge', { value: 'no kubeconfig' })),
    'edge/web.yaml': [namespace('gitops'), selecting('edge')],
  });
  await commitAll(dir);
  writeObjects(dir, { 'staging/web.yaml': [selecting('other')], 'edge/more.yaml': [configMap('more', { size: 1 })] });
  const { report, stderr } = await checkInSandbox(dir, '--base', 'HEAD');

  expect(linesOf(report)).toEqual([
    'problem InvalidObject edge/more.yaml ConfigMap',
    'problem ImmutableField staging/web.yaml Deployment',
    'notChecked UnknownRights prod/edge.yaml',
  ]);
  expect(stderr).toContain('cluster 2 of 2');
});

test('the documented command passes the change that bootstraps a cluster', async () => {
  const dir = temporaryFolder();
  writeObjects(dir, { 'clusters/prod/shop.yaml': [namespace('shop'), ...inNamespace('shop', deployment('web'))] });
  await commitAll(dir);
  await git(dir, 'remote', 'add', 'origin', 'https://git.example.com/fleet.git');
  await git(dir, 'update-ref', 'refs/remotes/origin/main', 'HEAD');
  const bootstrap = '--path clusters/prod --image example.com/towline:1 --no-install'.split(' ');
  await outputOf(process.execPath, [MAIN, 'bootstrap', ...bootstrap], { cwd: dir });
  const [, command = ''] = /^towline (check .*)$/m.exec(readFileSync(packagePath('docs/sandbox.md'), 'utf8')) ?? [];
  const { code, stdout, stderr } = await run(process.execPath, [MAIN, ...command.split(' ')], { cwd: dir });

  expect(stderr).toContain('Starting a throwaway control plane');
  expect(stdout).toMatch(/0 problems/);
  expect(stdout).not.toMatch(/^not checked/m);
  expect(code).toBe(0);
});
