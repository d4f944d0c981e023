import { readFileSync } from 'node:fs';
import { describe, expect } from 'vitest';
import type { App } from '../../src/api/app.ts';
import { textAt, type JsonMap } from '../../src/api/json.ts';
import { bundledObjects } from '../../src/host/manifests.ts';
import { packagePath } from '../../src/host/package.ts';
import { bundleJson, parameters, pushBundle } from '../support/bundles.ts';
import { kubectl } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { configMap, job, secret } from '../support/manifests.ts';
import { startNodeRegistry, test } from '../support/node/fixtures.ts';
import { addImage, assembleImage } from '../support/node/images.ts';
import { towlineIn } from '../support/steering.ts';
import type { Tenant } from '../support/tenant.ts';

const example = (path: string): string => readFileSync(packagePath(`examples/cnab/${path}`), 'utf8');
const NOT_ROOT = { User: '65532' };

function logOf({ namespace }: Tenant, name: string): Promise<string> {
  return kubectl(['-n', namespace, 'logs', `job/${name}`, '-c', 'invocation']);
}

describe.concurrent('a CNAB bundle', () => {
  test('from git: the example is installed, upgraded, asked for its status and uninstalled', async ({
    tenant,
    git,
  }) => {
    const bundle = example('bundle/bundle.json');
    const image = textAt(JSON.parse(bundle), 'invocationImages', '0', 'image') ?? '';
    await addImage(image, { files: { '/cnab/app/run': example('image/run') }, config: NOT_ROOT });
    const { spec } = bundledObjects('examples/cnab/app.yaml').find(({ kind }) => kind === 'App') as App;
    const login = await tenant.create(secret('greeter-login', { token: 'the-first-token' }));
    const setToken = (token: string): Promise<unknown> => tenant.patch(login, { stringData: { token } });
    const summary = async (action: string): Promise<string> => {
      const revision = textAt(await tenant.get(configMap('greeter-cnab-state')), 'data', 'revision');
      return `${action} of greeter as greeter, revision ${revision}\n`;
    };

    const app = await tenant.deployed(
      { 'bundle.json': bundle },
      { name: 'greeter', values: spec.values, template: spec.template },
    );
    expect(await logOf(tenant, 'greeter-cnab-install')).toBe(`Good morning\n${await summary('install')}`);
    await (await app.change({ values: { greeting: '$(CNAB_ACTION)', times: 2 } })).succeeded();
    expect(await logOf(tenant, 'greeter-cnab-upgrade')).toBe(
      `$(CNAB_ACTION)\n$(CNAB_ACTION)\n${await summary('upgrade')}`,
    );
    expect(await towlineIn(tenant, 'run', 'greeter', 'io.cnab.status')).toMatchObject({ code: 0 });
    expect(await logOf(tenant, 'greeter-cnab-run-io-cnab-status')).toBe(await summary('io.cnab.status'));

    await setToken('');
    await git.stop();
    await tenant.delete(app.manifest);
    const { usefulErrorMessage } = await app.condition({ type: 'DeleteFailed', reason: 'HookFailed' });
    expect(usefulErrorMessage).toContain('the token is empty');
    await setToken('the-second-token');
    await tenant.delete(job('greeter-cnab-uninstall'));
    await tenant.gone(app.manifest);
    expect(await tenant.list(configMap(''), 'towline.dev/installation')).toEqual([]);
  });

  test('from a registry: the copy of its image runs, and a failure shows no secret', async ({ tenant }) => {
    const { registry, host } = await startNodeRegistry();
    const run = `#!/bin/sh -e
      echo written > /cnab/app/outputs/result
      base64 -d /cnab/app/config > /tmp/decoded && cat /tmp/decoded > /cnab/app/config
      echo "$CNAB_ACTION $CNAB_BUNDLE_NAME $(cat /cnab/app/config) $(ls /cnab/app | xargs)"
      cat /cnab/app/relocation-mapping.json; echo
      if [ "$CNAB_ACTION" = break ]; then echo "refused $PASSWORD and $TOKEN"; exit 1; fi
      if [ "$CNAB_ACTION" = uninstall ]; then trap "exit 0" USR1; sleep infinity & wait; fi`;
    const archive = await assembleImage('installer:1', { files: { '/cnab/app/run': run }, config: NOT_ROOT });
    const digest = (await registry.crane('push', archive, `${registry.host}/shop:installer`)).replace(/^.*@/s, '');
    const fields: JsonMap = {
      ...parameters({
        password: { schema: { writeOnly: true } },
        config: { schema: { contentEncoding: 'base64' }, destination: { path: '/cnab/app/config' } },
      }),
      invocationImages: [{ image: 'example.com/installer:1', contentDigest: digest }],
      credentials: { token: { env: 'TOKEN' } },
      actions: { break: { modifies: true } },
      requiredExtensions: ['sh.porter.file-parameters'],
    };
    await pushBundle(`${registry.host}/shop`, 'stable', bundleJson(fields), [{ digest }]);
    await tenant.create(secret('login', { token: 'a-secret-token' }));
    const app = await tenant.app(
      {},
      {
        fetch: [{ image: { url: `http://${host}/shop:stable` } }],
        values: { password: 'a-secret-password', config: btoa('decoded') },
        template: [{ cnab: { credentials: [{ name: 'token', secretRef: { name: 'login', key: 'token' } }] } }],
      },
    );
    app.revision = undefined;
    await app.succeeded();
    const rest = `decoded config outputs relocation-mapping.json run\n{"example.com/installer:1":"${host}/shop@${digest}"}\n`;
    expect(await logOf(tenant, 'app-cnab-install')).toBe(`install shop ${rest}`);

    const next = await pushBundle(`${registry.host}/shop`, 'stable', bundleJson({ ...fields, name: 'next' }), [
      { digest },
    ]);
    app.revision = `stable@${next}`;
    await towlineIn(tenant, 'sync', 'app');
    await app.succeeded();
    expect(await logOf(tenant, 'app-cnab-upgrade')).toBe(`upgrade next ${rest}`);

    const { code, stderr } = await towlineIn(tenant, 'run', 'app', 'break');
    expect([code, stderr]).toEqual([1, expect.stringContaining('refused [redacted] and [redacted]')]);

    await tenant.delete(app.manifest);
    await eventually(async () => expect(await logOf(tenant, 'app-cnab-uninstall')).toBe(`uninstall next ${rest}`));
    await eventually(async () => {
      await kubectl(['-n', tenant.namespace, 'exec', 'job/app-cnab-uninstall', '--', 'kill', '-USR1', '1']).catch(
        () => '',
      );
      expect(await tenant.get(app.manifest)).toBeUndefined();
    });
  });
});
