import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { IncomingHttpHeaders } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import { packagePath } from '../../../src/host/package.ts';
import { kubectl, sharedAgentLog, startAgent } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { annotated, configMap, manifest, secret, widgetCrd } from '../../support/manifests.ts';
import { answerWith } from '../../support/servers/web.ts';
import { test } from '../../support/tenant.ts';

interface Received {
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/** `statusFor` gives the answer, or none at all. */
async function startReceiver(
  statusFor: (path: string) => number | undefined,
): Promise<{ url: string; under(prefix: string): Received[] }> {
  const received: Received[] = [];
  const url = await answerWith((request, response) => {
    void text(request).then((body) => {
      const { url: path = '', headers } = request;
      received.push({ path, headers, body });
      const status = statusFor(path);
      if (status !== undefined) response.writeHead(status).end();
    });
  });
  return { url, under: (prefix) => received.filter(({ path }) => path.startsWith(prefix)) };
}

const parsed = ({ body }: Received): JsonMap => JSON.parse(body) as JsonMap;

test('each receiver gets each event once and in order, whatever the others do, and a restart repeats nothing', async ({
  newTenant,
}) => {
  const tenant = await newTenant({ shard: true });
  const options = { args: ['--shard', tenant.namespace] };
  const agent = await startAgent(options);
  let refusals = 1;
  const answers: Record<string, () => number | undefined> = {
    '/hook': () => (refusals-- > 0 ? 503 : 204),
    '/silent': () => undefined,
    '/gone/T0PS3CRET': () => 404,
  };
  const receiver = await startReceiver((path) => (answers[path] ?? (() => 201))());
  const types = {
    hook: 'webhook',
    silent: 'webhook',
    slack: 'slack',
    gone: 'slack',
    github: 'github',
    gitlab: 'gitlab',
  };
  for (const name of Object.keys(types)) {
    await tenant.create(
      secret(name, { address: `${receiver.url}/${name}${name === 'gone' ? '/T0PS3CRET' : ''}\n`, token: 'the-token' }),
    );
  }
  const notifications = Object.entries({ ...types, absent: 'slack' }).map(([name, type]) => ({
    type,
    secretRef: { name },
    events: name === 'slack' ? ['failure'] : undefined,
  }));
  // The subPath lets a commit leave the App as it is.
  const repository = await tenant.repository('app');
  const fetch = [{ git: { url: repository.url, subPath: 'config' } }];
  const files = (name: string): Record<string, string> => ({ 'config/map.yaml': JSON.stringify(configMap(name)) });
  const app = await tenant.handle('app', repository, { notifications, fetch }).push(files('a'));
  await tenant.create(app.manifest);
  await app.succeeded();
  const commits = [app.revision];
  await eventually(() => receiver.under('/silent').length > 0);
  await app.push({ 'config/<!channel>.yaml': 'a: [' });
  commits.push(app.revision);
  await app.failed('InvalidYaml');
  // The App has moved on while its first notification is still unanswered.
  expect(await app.events()).not.toContainEqual(expect.stringMatching(/^NotificationFailed: .*Secret silent/));
  await eventually(() => receiver.under('/hook').length === 3);
  await app.event(/^NotificationFailed: .*Secret gone .*HTTP 404.* The notification is dropped/);
  await app.event(/^NotificationFailed: .*Secret absent .*no such Secret. The notification is retried/);
  expect(JSON.stringify(await app.events()) + readFileSync(agent.logFile, 'utf8') + sharedAgentLog()).not.toContain(
    'T0PS3CRET',
  );

  await agent.kill();
  await startAgent(options);
  commits.push(
    (await app.deploy({ 'config/<!channel>.yaml': '' })).appliedRevision,
    (await app.barrier()).appliedRevision,
  );
  commits.push((await app.deploy(files('b'))).appliedRevision);
  await eventually(() => ['/hook', '/github', '/gitlab'].every((prefix) => receiver.under(prefix).length >= 5));

  const hooks = receiver.under('/hook');
  expect(hooks.map(parsed)).toMatchObject(
    (
      [
        ['revision', 0],
        ['revision', 0],
        ['failure', 1],
        ['recovery', 2],
        ['revision', 4],
      ] as const
    ).map(([type, index]) => ({
      type: `app.${type}`,
      data: { app: { namespace: tenant.namespace, name: 'app' }, revision: commits[index] },
    })),
  );
  expect(new Set(hooks.map(({ headers }) => headers['webhook-id'])).size).toBe(4);
  for (const { headers, body } of hooks) {
    const signed = [headers['webhook-id'], headers['webhook-timestamp'], body].join('.');
    expect(headers['webhook-signature']).toBe(
      `v1,${createHmac('sha256', 'the-token').update(signed).digest('base64')}`,
    );
  }
  expect(receiver.under('/slack').map(parsed)).toMatchObject([
    { text: expect.stringMatching(/app on .* failed: InvalidYaml\n.*‹!channel›.yaml/) },
  ]);
  for (const [forge, failure] of [
    ['github', 'failure'],
    ['gitlab', 'failed'],
  ]) {
    const statuses = receiver
      .under(`/${forge}`)
      .map((request) => [request.path.split('/statuses/')[1], parsed(request).state]);
    expect(statuses).toEqual(commits.map((commit, index) => [commit, index === 1 ? failure : 'success']));
  }
});

test("the guide's App is published as an Application once that kind is installed, and until it loses its descriptor", async ({
  tenant,
}) => {
  const [repository, receiver] = [await tenant.repository('shop'), await startReceiver(() => 200)];
  const app = await tenant.handle('shop', repository).push([configMap('a')]);
  const [, yaml = ''] = /^```yaml\n(.*?)^```$/ms.exec(readFileSync(packagePath('docs/notifications.md'), 'utf8')) ?? [];
  const input = yaml
    .replaceAll('team-a', tenant.namespace)
    .replace('https://hooks.example.com', receiver.url)
    .replace('https://git.example.com/shop.git', repository.url);
  await kubectl(['apply', '-f', '-'], { input });
  await eventually(() => receiver.under('/towline').length === 1);

  const { spec, ...widgets } = widgetCrd('app.k8s.io', { name: 'v1beta1' });
  const crd = {
    ...widgets,
    metadata: { name: 'applications.app.k8s.io' },
    spec: { ...(spec as object), names: { kind: 'Application', plural: 'applications' } },
  };
  await tenant.create(annotated(crd, { 'api-approved.kubernetes.io': 'unapproved, for a test' }));
  const application = manifest('app.k8s.io/v1beta1', 'Application', 'shop');
  const published = await tenant.live(application);
  expect(published.spec).toMatchObject({
    descriptor: { description: 'The online shop' },
    selector: { matchLabels: (await tenant.live(configMap('a'))).metadata.labels },
    componentKinds: [{ group: '', kind: 'ConfigMap' }],
    assemblyPhase: 'Succeeded',
  });
  expect(published.metadata.ownerReferences).toMatchObject([{ uid: (await app.get()).metadata.uid }]);

  await app.change({ descriptor: { version: '2' } });
  await eventually(async () =>
    expect((await tenant.live(application)).spec).toMatchObject({ descriptor: { version: '2' } }),
  );
  await app.change({ descriptor: null });
  await tenant.gone(application);
  expect(receiver.under('/towline')).toHaveLength(1);

  // An Application of that name in the source takes the place of the agent's.
  await app.change({ descriptor: { version: '3' } });
  await tenant.live(application);
  await app.deploy([configMap('a'), { ...application, spec: { descriptor: { version: 'its own' } } }]);
  expect((await tenant.live(application)).spec).toEqual({ descriptor: { version: 'its own' } });
});
