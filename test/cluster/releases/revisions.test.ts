import { describe, expect } from 'vitest';
import { textAt } from '../../../src/api/json.ts';
import { chartOf, expectRelease, helmHook, kept, onlyIf, RANDOM, releaseInfo } from '../../support/charts.ts';
import { eventually } from '../../support/eventually.ts';
import { helm } from '../../support/helm.ts';
import { claim, configMap, job, namespace, secret, widgetCrd, withMetadata } from '../../support/manifests.ts';
import { ask, version } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';
import { resourceVersionsOf, writesOf } from '../../support/writes.ts';
import { actionsOf, changedLinesOf, diff } from '../preview/rig.ts';

describe.concurrent('what a chart sees of its release', () => {
  test('the first release is an install, and the next commit is an upgrade at revision 2', async ({ tenant }) => {
    // A Namespace or a CRD that exists does not make the first release an upgrade.
    const existing = [namespace(`${tenant.namespace}-more`), widgetCrd(tenant.group)];
    for (const object of existing) await tenant.create(object);
    const chart = (tag: string): Record<string, string> =>
      chartOf([
        ...existing,
        releaseInfo(),
        onlyIf('.Release.IsInstall', kept(secret('login', { password: RANDOM }))),
        onlyIf('.Release.IsUpgrade', helmHook(job('migrate'), 'pre-upgrade')),
        job('schema-{{ .Release.Revision }}', tag),
      ]);
    const jobs = [job('migrate'), job('schema-1'), job('schema-2')];
    const app = await tenant.deployed(chart('1'));
    await expectRelease(tenant, 'install', 1);
    expect(await tenant.present(...jobs)).toEqual(['schema-1']);
    const { data: password } = await tenant.live(secret('login'));

    await app.deploy(chart('2'));
    await expectRelease(tenant, 'upgrade', 2);
    expect(await tenant.present(...jobs)).toEqual(['migrate', 'schema-2']);
    expect((await tenant.get(secret('login')))?.data).toEqual(password);
  });

  test('a first release that takes over an object is an upgrade at revision 2', async ({ tenant }) => {
    await tenant.create(version('by hand'));
    const hooks = [helmHook(configMap('installing'), 'pre-install'), helmHook(configMap('upgrading'), 'pre-upgrade')];
    const { history } = await (await tenant.app(chartOf([releaseInfo(), version('1'), ...hooks]))).succeeded();
    await expectRelease(tenant, 'upgrade', 2);
    expect([await tenant.present(...hooks), history?.length]).toEqual([['upgrading'], 1]);
  });

  test('a first release that adopts a Helm release goes on from its revision', async ({ tenant }) => {
    const chart = chartOf([releaseInfo(), onlyIf('.Release.IsInstall', kept(secret('login', { password: RANDOM })))]);
    for (const command of ['install', 'upgrade']) {
      expect(await helm(tenant.namespace, [command, 'app', '.'], chart)).toMatchObject({ code: 0 });
    }
    const { data: password } = await tenant.live(secret('login'));
    await tenant.deployed(chart, { apply: { adopt: true } });
    await expectRelease(tenant, 'upgrade', 3);
    expect((await tenant.get(secret('login')))?.data).toEqual(password);
  });

  test('a retry keeps the revision and the random values, and runs no hook again', async ({ tenant }) => {
    const missing = `${tenant.namespace}-late`;
    const templates = [releaseInfo({ token: RANDOM }), helmHook(configMap('upgrading'), 'pre-upgrade')];
    const app = await tenant.deployed(chartOf(templates));
    await app.push(chartOf([...templates, withMetadata(configMap('late'), { namespace: missing })]));
    await app.condition({ type: 'ReconcileFailed' }, 'attempted');
    const { data } = await tenant.live(configMap('release'));

    await tenant.create(namespace(missing));
    await app.succeeded();
    await expectRelease(tenant, 'upgrade', 2);
    expect((await tenant.live(configMap('release'))).data).toEqual(data);
    expect((await writesOf(tenant)).filter((write) => write === '+upgrading')).toHaveLength(1);
  });
});

describe.concurrent('only a change starts a release', () => {
  const CHANGING = [
    releaseInfo({ token: RANDOM }),
    secret('login', { password: RANDOM }),
    helmHook(configMap('hook'), 'pre-install,pre-upgrade'),
  ];

  test('a README commit changes no object and no diff, and leaves the next revision at 2', async ({ tenant }) => {
    const app = await tenant.deployed(chartOf(CHANGING));
    const [versions, writes] = [await resourceVersionsOf(tenant), await writesOf(tenant)];
    const { history } = await app.deploy({ 'README.md': 'A chart.' });
    expect(await writesOf(tenant)).toEqual(writes);
    expect([await resourceVersionsOf(tenant), history?.length]).toEqual([versions, 1]);
    expect((await diff(tenant, ['app'], 0)).changed).toBe(false);

    const changed = chartOf([
      ...CHANGING,
      version('2'),
      onlyIf('.Release.IsUpgrade', helmHook(job('migrate'), 'pre-upgrade')),
    ]);
    await app.repository.commit(changed, { branch: 'next' });
    const next = await diff(tenant, ['app', '--ref', 'next'], 1);
    expect(actionsOf(next)).toMatchObject({ release: 'change', map: 'create', migrate: 'hook' });
    expect(changedLinesOf(next, 'release').map((line) => line.replace(/["']/g, ''))).toEqual(
      expect.arrayContaining(['+isInstall: false', '+isUpgrade: true', '+revision: 2']),
    );
    await app.deploy(changed);
    await expectRelease(tenant, 'upgrade', 2);
  });

  test('a new CRD starts a release only of the chart that asks about it', async ({ tenant }) => {
    const served = `{{ .Capabilities.APIVersions.Has \`${tenant.group}/v1\` }}`;
    const [indifferent] = await Promise.all([
      tenant.deployed(chartOf(CHANGING), { name: 'indifferent' }),
      tenant.deployed(chartOf([releaseInfo({ served }, 'asking')]), { name: 'asking' }),
    ]);
    const writes = await writesOf(tenant);
    await tenant.create(widgetCrd(tenant.group));
    await eventually(async () => expect(textAt(await tenant.live(configMap('asking')), 'data', 'served')).toBe('true'));
    await ask(tenant, indifferent, 'sync', 'after the CRD');
    expect((await indifferent.succeeded()).history).toHaveLength(1);
    expect((await writesOf(tenant)).slice(writes.length)).toEqual(['~asking']);
    await expectRelease(tenant, 'upgrade', 2, 'asking');
  });
});

test.concurrent('a commit that changes only what an upgrade renders starts the first upgrade', async ({ tenant }) => {
  // Like many published charts, this one refuses an upgrade that cannot find its password.
  const guard = onlyIf(
    'and .Release.IsUpgrade (not (lookup "v1" "Secret" .Release.Namespace "login"))',
    '{{ fail "no login" }}',
  );
  const files = (key: string): Record<string, string> =>
    chartOf([guard, secret('login'), onlyIf('.Release.IsUpgrade', configMap('later', { key }))]);
  const app = await tenant.deployed(files('1'));
  expect((await app.deploy({ 'README.md': 'text' })).history).toHaveLength(1);
  await app.deploy(files('2'));
  expect((await tenant.live(configMap('later'))).data).toEqual({ key: '2' });
});

test.concurrent(
  'a README commit starts no release after an upgrade has added to a Secret that the chart reads back',
  async ({ tenant }) => {
    const files = (users: string): Record<string, string> => ({
      ...chartOf([configMap('checksum', { sum: '{{ include `shop/templates/login.yaml` . | sha256sum }}' })]),
      'values.yaml': `users: [${users}]`,
      'templates/login.yaml': `{{ $old := (lookup "v1" "Secret" .Release.Namespace "login").data | default dict }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data:{{ range .Values.users }}
  {{ . }}: {{ get $old . | default (randAlphaNum 10 | b64enc) }}{{ end }}`,
    });
    const app = await tenant.deployed(files('a'));
    await app.deploy(files('a, b'));
    expect((await app.deploy({ 'README.md': 'text' })).history).toHaveLength(2);
  },
);

test.concurrent(
  'a chart that refuses to take over an object says which, and installs once that is deleted',
  async ({ tenant }) => {
    const left = await tenant.create(claim('data'));
    const files = chartOf([releaseInfo(), claim('data'), onlyIf('.Release.IsUpgrade', '{{ fail "no password" }}')]);
    const app = await tenant.app(files, { apply: { wait: false } });
    expect(await app.failed('TemplateFailed')).toMatch(
      /no password.*an upgrade, because PersistentVolumeClaim \S+data exists/s,
    );
    await tenant.delete(left);
    await app.succeeded();
    await expectRelease(tenant, 'install', 1);
  },
);
