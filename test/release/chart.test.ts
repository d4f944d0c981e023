import { readdirSync, readFileSync, statSync } from 'node:fs';
import { delimiter } from 'node:path';
import { expect, inject } from 'vitest';
import { valueAt, type JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { parseYamlDocuments } from '../../src/api/yaml.ts';
import { packagePath } from '../../src/host/package.ts';
import { APPS } from '../../src/kube/resources.ts';
import type { ControlPlane } from '../../src/sandbox/control-plane.ts';
import { kubectl, startAgent } from '../support/cluster.ts';
import { SHOWS_VALUES, TestDefinition } from '../support/definitions.ts';
import { eventually } from '../support/eventually.ts';
import { account, binding, configMap, deployment } from '../support/manifests.ts';
import { Objects } from '../support/objects.ts';
import { folderOf } from '../support/servers/files.ts';
import { startEmptyCluster } from '../support/start-cluster.ts';
import { test } from '../support/tenant.ts';
import { onTestFinished } from '../support/test-end.ts';
import { shellBlocksOf, shellWithTowline, toolEnvironment } from '../support/towline.ts';

const PAGE = 'docs/chart.md';
const [INSTALL = '', UNINSTALL = '', TO_CHART = '', TO_DEPLOY = '', ...untested] = shellBlocksOf(PAGE);
const REPOSITORY = 'registry.example.com/towline';
const CHART = Object.fromEntries(
  readdirSync(packagePath('chart'), { recursive: true, encoding: 'utf8' })
    .map((name) => `chart/${name}`)
    .filter((path) => statSync(packagePath(path)).isFile())
    .map((path) => [path, readFileSync(packagePath(path), 'utf8')]),
);

/** The chart of a later version, in whose CRDs the short name of a kind is `name`. */
function withShortName(name: string): Record<string, string> {
  const path = 'chart/generated/objects.yaml';
  return { ...CHART, [path]: CHART[path]?.replace(/^( +)plural: apps$/m, `$&\n$1shortNames: [${name}]`) ?? '' };
}

class Cluster {
  constructor(
    readonly on: ControlPlane,
    private readonly helm: number,
  ) {}

  static async start(helm: number): Promise<Cluster> {
    const on = await startEmptyCluster({ programs: inject('programs') });
    onTestFinished(() => on.stop());
    return new Cluster(on, helm);
  }

  async run(block: string, TAG: string, files = CHART): Promise<void> {
    const PATH = [...(this.helm === 3 ? [inject('helm3')] : []), toolEnvironment().PATH].join(delimiter);
    const env = { PATH, REPOSITORY, TAG, HELM4: this.helm === 4 ? '--server-side=false' : '' };
    const options = { kubeconfig: this.on.kubeconfig, cwd: await folderOf(files), env };
    await shellWithTowline(block.replace('npx towline', 'towline'), options);
  }

  get(objects: string, path: string): Promise<string> {
    return kubectl(['-n', 'towline-system', 'get', objects, '-o', `jsonpath={${path}}`], { on: this.on });
  }

  async expectVersion(tag: string, shortName: string): Promise<void> {
    expect(await this.get('deployment/towline', '..image')).toBe(`${REPOSITORY}:${tag}`);
    expect(await this.get('crd/apps.towline.dev', '.spec.names.shortNames[0]')).toBe(shortName);
  }
}

test.for([3, 4])(
  "with helm %i, the manual's commands upgrade the CRDs, and neither an uninstall nor a move deletes anything",
  { timeout: 600_000 },
  async (helm, { newTenant }) => {
    expect(untested).toEqual([]);
    const cluster = await Cluster.start(helm);
    await cluster.run(INSTALL, '1');
    // No pod runs here, so the agent is a process with the account that the chart made.
    const agent = await startAgent({ access: cluster.on.access, args: ['--leader-elect'] });
    const tenant = await newTenant({ client: cluster.on.client });
    const app = await tenant.deployed([deployment('web')]);
    await (await TestDefinition.served(tenant, SHOWS_VALUES)).ready('site', { host: 'example.com' });
    const lasting = async (): Promise<unknown[]> => [
      await cluster.get('crds,validatingadmissionpolicies,validatingadmissionpolicybindings', '..metadata.uid'),
      await cluster.get('secret/towline-key', '.data.key'),
      await tenant.uid(deployment('web')),
      (await cluster.on.client.list(APPS, {})).map(({ metadata }) => [metadata.uid, metadata.deletionTimestamp]),
    ];
    const before = await lasting();

    await cluster.run(INSTALL, '2', withShortName('two'));
    await cluster.expectVersion('2', 'two');
    // The agent wrote these rules, and the chart has none.
    expect(await cluster.get('clusterrole/towline-instances', '.rules[*].resources')).toContain('sites');

    await cluster.run(UNINSTALL, '');
    await expect(cluster.get('deployment/towline', '.kind')).rejects.toThrow('not found');
    await agent.stop();
    expect(await lasting()).toEqual(before);
    await cluster.run(INSTALL, '3', withShortName('three'));
    await cluster.expectVersion('3', 'three');

    await cluster.run(UNINSTALL + TO_DEPLOY, '4');
    await cluster.run(TO_CHART, '4');
    await cluster.run(INSTALL, '5', withShortName('five'));
    await cluster.expectVersion('5', 'five');
    await startAgent({ access: cluster.on.access, args: ['--leader-elect'] });
    await app.deploy([deployment('web'), configMap('added')]);
    expect(await lasting()).toEqual(before);
  },
);

test.for([3, 4])(
  'helm %i adopts CRDs that it never had, leaves them, and installs over them',
  { timeout: 600_000 },
  async (helm) => {
    const cluster = await Cluster.start(helm);
    await cluster.run(TO_DEPLOY + TO_CHART, '1');
    await cluster.run(INSTALL, '2', withShortName('two'));
    await cluster.expectVersion('2', 'two');
    await cluster.run(UNINSTALL, '');
    expect(await cluster.get('crd/apps.towline.dev', '.metadata.deletionTimestamp')).toBe('');
    await cluster.run(INSTALL, '2', withShortName('two'));
    await cluster.expectVersion('2', 'two');
  },
);

test(
  "the manual's App upgrades the agent from its chart, and leaves it when deleted",
  { timeout: 600_000 },
  async ({ git }) => {
    const cluster = await Cluster.start(4);
    await cluster.run(TO_DEPLOY, '0.0.9');
    await startAgent({ access: cluster.on.access, args: ['--leader-elect'] });
    const repository = await git.createRepository('platform');
    await repository.commit(withShortName('one'));
    const [, text = ''] = /^```yaml\n(.*?)^```/ms.exec(readFileSync(packagePath(PAGE), 'utf8')) ?? [];
    const yaml = text.replace('https://git.example.com/platform.git', repository.url);
    const app = parseYamlDocuments(yaml, PAGE)[0]?.value as KubeObject;
    const system = new Objects(cluster.on.client, 'towline-system');
    const subject = { namespace: system.namespace, name: 'self-upgrade' };
    await system.create(account(subject.name));
    await system.create(binding(subject.name, 'ClusterRole/cluster-admin', subject, 'ClusterRoleBinding'));
    await system.create(app);
    await eventually(
      async () => {
        const status = valueAt(await system.live(app), 'status') as JsonMap;
        expect(status.conditions, JSON.stringify(status)).toContainEqual(
          expect.objectContaining({ type: 'Ready', status: 'True' }),
        );
      },
      { timeoutMs: 120_000 },
    );
    await cluster.expectVersion('0.1.0', 'one');
    await system.delete(app);
    await system.gone(app);
    await cluster.expectVersion('0.1.0', 'one');
  },
);
