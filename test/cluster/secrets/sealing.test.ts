import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { digestOf } from '../../../src/api/json.ts';
import { isKeyed } from '../../../src/api/key.ts';
import { ANNOTATION, annotationOf } from '../../../src/api/marks.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { recordOf } from '../../../src/api/record.ts';
import { normalise } from '../../../src/apply/plan/normalise.ts';
import { readChanges } from '../../../src/client/changes.ts';
import { issueToken } from '../../../src/sandbox/agent-process.ts';
import { kubeconfigOf } from '../../../src/sandbox/control-plane/access.ts';
import { chartOf, helmHook, RANDOM, type Template } from '../../support/charts.ts';
import { admin, cluster } from '../../support/cluster.ts';
import { account, annotated, binding, configMap, deployment, job, role, secret } from '../../support/manifests.ts';
import { temporaryFolder } from '../../support/processes.ts';
import { digestsIn, storedTextOf } from '../../support/secrets.ts';
import { encrypted, newAgeKey } from '../../support/sops.ts';
import { ask, heldAt, pendingOn, towlineIn } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';
import { filesOf } from '../../support/test-app.ts';
import { actionsOf, diff, folderOf } from '../preview/rig.ts';
import { otherNamespace } from './rig.ts';

describe.concurrent('a stored render', () => {
  test('holds no secret that went to another namespace, and still serves diff, history and rollback', async ({
    tenant,
  }) => {
    const there = await otherNamespace(tenant);
    const lookup = (name: string): string => `(lookup \`v1\` \`Secret\` \`${tenant.namespace}-other\` \`${name}\`)`;
    await tenant.create(there(secret('foreign', { key: 'canary-looked-up' })));
    await tenant.create(secret('values', { 'values.yaml': 'word: canary-from-values\npin: q7z' }));
    const chart = (password: string, ...more: Template[]): Record<string, string> =>
      chartOf([
        secret('here', { password: 'stays-beside-the-app' }),
        there(secret('login', { password, token: RANDOM, seen: `{{ if ${lookup('login')} }}yes{{ end }}` })),
        there(configMap('quotes', { url: 'db?p={{ .Values.word }}&x', pin: '{{ .Values.pin }}', shown: 'plain text' })),
        there(
          configMap('copies', {
            copy: `{{ ${lookup('foreign')}.data.key | b64dec }}`,
            sum: `{{ sha1sum \`${password}\` }}`,
            shortsum: `{{ sha256sum \`${password}\` | trunc 8 }}`,
            namedsum: `sha256:{{ sha256sum \`${password}\` }}`,
          }),
        ),
        there(
          helmHook(secret('gone', { key: 'canary-hook' }), 'pre-install,pre-upgrade', {
            'helm.sh/hook-delete-policy': 'hook-succeeded',
          }),
        ),
        there(helmHook(secret('farewell', { key: 'canary-delete-hook' }), 'pre-delete')),
        ...more,
      ]);
    const app = await tenant.deployed(chart('canary-first'), { valuesFrom: [{ secretRef: { name: 'values' } }] });
    const first = app.revision;
    const firstData = (await tenant.live(there(secret('login')))).data;
    await tenant.patch(there(secret('login')), { stringData: { added: 'canary-added-by-others' } });
    await app.deploy(chart('canary-second'));

    const stored = await storedTextOf(tenant);
    expect(stored).toContain('stays-beside-the-app');
    expect(stored).not.toMatch(/canary|"q7z"|sum":"\w/);
    const { stdout } = await towlineIn(tenant, 'history', 'app', '1');
    expect(stdout).toMatch(
      /shown: plain text\n\s+url: db\?p=\[redacted\]&x|url: db\?p=\[redacted\]&x\n[^]*shown: plain text/,
    );
    const [old, current] = [
      await towlineIn(tenant, 'history', 'app', '1', '--show-secrets'),
      await towlineIn(tenant, 'history', 'app', '2', '--show-secrets'),
    ];
    expect([old.stdout.includes('canary'), old.stderr]).toEqual([false, expect.stringContaining('are sealed')]);
    expect(current.stdout).toContain('password: canary-second');
    const { objects } = await readChanges(admin, await app.get(), 2);
    expect(objects.map(({ name }) => name).sort()).toEqual(['copies', 'login']);
    expect(objects.flatMap(({ lines }) => lines)).toContainEqual(expect.stringMatching(/^\+ +password: "\[redacted\]/));

    await diff(tenant, ['app'], 0);
    expect(actionsOf(await diff(tenant, ['app', folderOf(chart('canary-third'))], 1))).toMatchObject({
      login: 'change',
    });
    await ask(tenant, app, 'rollback', '1/a');
    await heldAt(app, first);
    expect((await tenant.live(there(secret('login')))).data).toMatchObject(firstData as object);
    await app.remove();
  });

  test('holds no value from SOPS that went to another cluster, even to a namespace of the same name', async ({
    tenant,
  }) => {
    const key = await newAgeKey();
    await tenant.create(secret('age', { 'keys.txt': key.file }));
    await tenant.create(secret('cluster', { value: readFileSync(cluster.kubeconfig, 'utf8') }));
    const file = await encrypted(
      'map.sops.json',
      JSON.stringify(configMap('map', { word: 'canary-sops' })),
      [key],
      ['--encrypted-regex=^data$'],
    );
    await tenant.deployed(
      { 'map.sops.json': file, ...filesOf([secret('login', { password: 'canary-remote' })]) },
      {
        serviceAccountName: undefined,
        cluster: { namespace: tenant.namespace, kubeconfigSecretRef: { name: 'cluster' } },
        template: [{ sops: { age: { privateKeysSecretRef: { name: 'age' } } } }],
      },
    );
    expect((await tenant.live(configMap('map'))).data).toEqual({ word: 'canary-sops' });
    expect(await storedTextOf(tenant)).toMatch(/^(?![^]*canary)[^]*"word"/);
    await diff(tenant, ['app'], 0);
  });
});

test.concurrent(
  'no digest confirms a guess at a short secret, and diff needs no key and no Secrets',
  async ({ tenant }) => {
    const there = await otherNamespace(tenant);
    const objects = (pin: string): KubeObject[] => [
      there(secret('login', { pin })),
      annotated(deployment('web'), { pin }),
      configMap('plain'),
      job('expiring', '1', { ttlSecondsAfterFinished: 0 }),
      annotated(job('sync'), { 'argocd.argoproj.io/hook': 'Sync' }),
      helmHook(configMap('hook', { pin }), 'pre-install,pre-upgrade'),
      helmHook(configMap('farewell', { pin }), 'pre-delete'),
    ];
    const app = await tenant.deployed(objects('4711'));
    const first = app.revision;
    await tenant.gone(job('expiring'));
    const digestOn = async (object: KubeObject): Promise<string | undefined> =>
      annotationOf(await tenant.live(object), ANNOTATION.digest);
    const covering = [there(secret('login')), deployment('web'), job('sync'), configMap('hook')];
    expect((await Promise.all(covering.map(digestOn))).map(isKeyed)).toEqual([true, true, true, true]);
    expect(await digestOn(configMap('plain'))).toBe(digestOf(normalise(configMap('plain'), tenant.namespace)));
    expect(JSON.stringify((await tenant.live(job('sync'))).spec)).toMatch(/"towline.dev\/run":"[0-9a-f]{40}"/);

    // This user may act as the App, and may not read the stored render.
    const user = { namespace: tenant.namespace, name: 'user' };
    const rules = [
      { apiGroups: ['towline.dev'], resources: ['apps'], verbs: ['get'] },
      { apiGroups: [''], resources: ['serviceaccounts'], verbs: ['impersonate'] },
    ];
    for (const object of [account('user'), role('user', rules), binding('user', 'Role/user', user)])
      await tenant.create(object);
    const env = { KUBECONFIG: join(temporaryFolder(), 'kubeconfig') };
    writeFileSync(env.KUBECONFIG, kubeconfigOf({ ...cluster.access, token: await issueToken(admin, user) }));
    await diff(tenant, ['app'], 0);
    await diff(tenant, ['app'], 0, { env });
    const changed = await diff(tenant, ['app', folderOf(filesOf(objects('4712')))], 1, { env });
    expect(actionsOf(changed)).toMatchObject({ login: 'change', web: 'change', sync: 'replace', hook: 'hook' });

    await app.deploy(objects('4712'));
    await app.change({ approval: 'manual' });
    await pendingOn(await app.push(objects('4713')), 'AwaitingApproval');
    await ask(tenant, app, 'rollback', '1/a');
    await heldAt(app, first);
    // The digest of the delete hooks has a keyed salt, which a second App with the same hooks shows.
    const hooksOf = (text: string | undefined): string[] => /"deleteHooks":"(\w+)"/.exec(text ?? '')?.slice(1) ?? [];
    const [hooks] = hooksOf(annotationOf(await app.get(), ANNOTATION.record));
    const twin = await tenant.deployed(
      [configMap('twin'), secret('twin', { pin: '4711' }), ...objects('4711').slice(-1)],
      { name: 'twin' },
    );
    expect(hooksOf(annotationOf(await twin.get(), ANNOTATION.record))).toEqual([
      expect.not.stringContaining(hooks ?? ''),
    ]);
    const published = tenant.seen.flatMap((seen) =>
      digestsIn(seen).filter((digest) => !hooksOf(annotationOf(seen, ANNOTATION.record)).includes(digest)),
    );
    expect(published).toEqual([]);
    const { manifestFiles, deploys = [] } = recordOf(await app.get()) ?? {};
    expect(manifestFiles?.of.slice(0, 8)).toBe(deploys[0]?.release.slice(0, 8));
    expect((await app.events()).join()).not.toMatch(/\b[0-9a-f]{32}\b/);
  },
);
