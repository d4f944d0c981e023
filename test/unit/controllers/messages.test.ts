import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { defaultClusterName } from '../../../src/agent/cluster-name.ts';
import type { App } from '../../../src/api/app.ts';
import type { Notification } from '../../../src/api/spec/notifications.ts';
import { messageFor } from '../../../src/controllers/notifications/compose.ts';
import { joined, type Message } from '../../../src/controllers/notifications/message.ts';
import { versionOf } from '../../../src/controllers/notifications/version.ts';
import { factsOf, lineOf, titleOf } from '../../../src/controllers/notifications/wording.ts';
import { packagePath } from '../../../src/host/package.ts';
import type { Connection } from '../../../src/kube/connection.ts';
import { BAD, GOOD, messageIn, ORIGIN, shop, situation, SITUATIONS, type Situation } from '../../support/messages.ts';

const COMMIT = 'bbbbbbb "Raise the limit" by Ann';
const ERROR = 'Error: health: Deployment/web: its pod keeps crashing';
const BOTH = [`Rolled back: ${COMMIT}`, 'Back at: 1111111 "Add a cart" by Bo'];
const CAUSE = 'Cause: a commit; an approval by Ann';

const linesOf = (message: Message): string[] => [titleOf(message), ...factsOf(message).map(lineOf)];
const fromGit = (url: string): Partial<App['spec']> => ({ fetch: [{ git: { url } }] });

test.for<[Situation, string[], string?]>([
  ['revision', ['team/shop on prod deployed bbbbbbb', `Commit: ${COMMIT}`, CAUSE]],
  [
    'failure',
    ['team/shop on prod failed: Unhealthy', ERROR, `Commit: ${COMMIT}`, CAUSE.replace(':', ' of the deploy:')],
    'status shop -n team',
  ],
  ['recovery', ['team/shop on prod recovered', `Commit: ${COMMIT}`, CAUSE]],
  [
    'pending',
    [
      'team/shop on prod waits for approval',
      `Commit: ${COMMIT}`,
      'Change: 1 changed',
      'Cause: a commit; a change of the Secret db',
    ],
    'approve shop -n team f00d',
  ],
  [
    'rollback',
    [
      'team/shop on prod failed and was rolled back from bbbbbbb to 1111111: Unhealthy',
      ERROR,
      ...BOTH,
      'Cause: a failed deploy (rollbackOnFailure)',
    ],
    'status shop -n team',
  ],
  [
    'rollbackByHand',
    ['team/shop on prod was rolled back from bbbbbbb to 1111111', ...BOTH, 'Cause: a rollback by Ann'],
    'status shop -n team',
  ],
])('the message for %s', ([name, lines, command]) => {
  const message = messageIn(situation(name));
  expect(linesOf(message)).toEqual(lines);
  expect(message.command).toBe(command && `towline ${command}`);
});

test("the manual's example is what a rollback says", () => {
  const lines = linesOf(messageIn(situation('rollback')));
  expect(readFileSync(packagePath('docs/notifications.md'), 'utf8')).toContain(`\n${lines.join('\n')}\nRunbook\n`);
});

test('a change that waits for a window says when that opens, and how to deploy now', () => {
  const [app, what] = situation('pending');
  Object.assign(app.status?.pending ?? {}, { reason: 'OutsideWindow', nextWindow: '2026-03-02T09:00:00Z' });
  expect(messageIn([app, what])).toMatchObject({
    waitsFor: 'a window',
    text: '1 changed. The next window opens at 2026-03-02T09:00:00Z',
    command: 'towline sync shop -n team --force',
  });
});

test('a failure to fetch blames neither the deployed commit nor its cause', () => {
  const message = messageIn(situation('failure', { error: 'fetch: no answer' }));
  expect(linesOf(message)).toEqual(['team/shop on prod failed: Unhealthy', 'Error: fetch: no answer']);
});

test('a hundred children make a message that counts them and names five', () => {
  const parent = { ...shop(), metadata: { namespace: 'team', name: 'root' } };
  const one = messageIn(situation('failure'), { parent });
  const all = Array.from({ length: 100 }, (_, index) => ({ ...one, app: { namespace: 'a', name: `n${index}` } }));
  expect(linesOf(all.reduce(joined)).slice(0, 4)).toEqual([
    '100 Apps of team/root on prod failed',
    'Apps: a/n0 (Unhealthy), a/n1 (Unhealthy), a/n2 (Unhealthy), a/n3 (Unhealthy), a/n4 (Unhealthy) and 95 more',
    'Details of: a/n0',
    ERROR,
  ]);
});

test.for<[Notification['type'], Notification['events'], string]>([
  ['slack', undefined, 'revision failure recovery pending rollback rollback'],
  ['slack', ['failure'], '- failure - - failure -'],
  ['gitea', undefined, 'revision failure recovery pending rollback rollback'],
  ['alertmanager', undefined, '- failure recovery - rollback -'],
  ['alertmanager', ['failure'], '- failure recovery - failure -'],
])('%s with the events %j gets %s', ([type, events, got]) => {
  const entry = { type, events, secretRef: { name: 'a' } };
  expect(SITUATIONS.map((name) => messageFor(entry, ...situation(name), ORIGIN)?.event ?? '-').join(' ')).toBe(got);
});

test('only a commit status is sent for a commit that changes nothing', () => {
  const [app, what] = situation('revision');
  const isSent = (type: Notification['type']): boolean =>
    messageFor({ type, secretRef: { name: 'a' } }, app, { ...what, unchanged: true }, ORIGIN) !== undefined;
  expect((['webhook', 'slack', 'teams', 'github'] as const).filter(isSent)).toEqual(['github']);
});

test("the first line of a timeout gives the container's state", () => {
  const text = 'health: Deployment web: not healthy after 5m: pod web-1: container main: CrashLoopBackOff (Error)';
  const titles = [text, 'health: Job a: not healthy after 5m'].map((one) =>
    titleOf({ ...messageIn(situation('failure')), reason: 'Timeout', text: one }),
  );
  expect(titles).toEqual(['team/shop on prod failed: CrashLoopBackOff', 'team/shop on prod failed: Timeout']);
});

test('no commit status is sent for a failure to fetch, or for a deployed commit whose values wait', () => {
  const entry = { type: 'github', secretRef: { name: 'a' } } as const;
  expect(messageFor(entry, ...situation('failure', { error: 'fetch: no answer' }), ORIGIN)).toBeUndefined();
  const [app, what] = situation('pending');
  expect(messageFor(entry, { ...app, status: { ...app.status, appliedRevision: BAD } }, what, ORIGIN)).toBeUndefined();
});

test.for([
  ['https://me:word@github.com/team/shop.git/', 'https://github.com/team/shop/commit'],
  ['git@github.com:37/shop.git', 'https://github.com/37/shop/commit'],
  ['ssh://git@ssh.github.com:443/team/shop.git', 'https://github.com/team/shop/commit'],
  ['https://github.com/scm/shop', 'https://github.com/scm/shop/commit'],
  ['git@gitlab.com:a/b/shop.git', 'https://gitlab.com/a/b/shop/-/commit'],
  ['https://gitlab.com/scm/b/shop.git', 'https://gitlab.com/scm/b/shop/-/commit'],
  ['http://a-token@example.com:3000/gitea/team/shop.git', 'http://example.com:3000/gitea/team/shop/commit'],
  ['ssh://git@example.com:2222/team/shop.git', 'https://example.com/team/shop/commit'],
  ['git@bitbucket.org:team/shop.git', 'https://bitbucket.org/team/shop/commits'],
  ['https://example.com/git/scm/team/shop.git', 'https://example.com/git/projects/team/repos/shop/commits'],
  ['ssh://git@example.com:7999/team/shop.git', 'https://example.com/projects/team/repos/shop/commits'],
  ['ssh://git@example.com:7999/~ann/shop.git', 'https://example.com/users/ann/repos/shop/commits'],
  ['https://org@dev.azure.com/org/my%20team/_git/shop', 'https://dev.azure.com/org/my%20team/_git/shop/commit'],
  ['git@ssh.dev.azure.com:v3/org/my%20team/shop', 'https://dev.azure.com/org/my%20team/_git/shop/commit'],
  ['org@vs-ssh.visualstudio.com:v3/org/team/shop', 'https://dev.azure.com/org/team/_git/shop/commit'],
  ['https://org.visualstudio.com/team/_git/shop', 'https://dev.azure.com/org/team/_git/shop/commit'],
  ['https://me:pass/word@example.com/team/shop', undefined],
  ['https://example.com/team/shop?key=word', undefined],
])('the commits of %s are at %s', ([url = '', page]) => {
  expect(versionOf(shop(fromGit(url)), BAD).commit?.url).toBe(page && `${page}/${BAD}`);
});

test('each source shows its version, and each chosen image its tag', () => {
  const digest = `sha256:${'d'.repeat(64)}`;
  const fetch = [
    { helmChart: { name: 'redis', repository: { url: 'https://example.com' } } },
    { inline: {} },
    { git: { url: 'https://example.com/team/shop' } },
    { git: { url: 'git@example.com:team/values.git' } },
    { image: { url: 'example.com:5000/team/config:1.2' } },
  ];
  const revision = [`19.0.1@${digest}`, 'e'.repeat(64), BAD, GOOD, `1.2@${digest}`].join();
  expect(versionOf(shop({ fetch }), revision, [`example.com/web:2@${digest}`])).toMatchObject({
    commit: { id: BAD },
    others: ['chart redis 19.0.1', 'repository values 1111111', 'artifact config 1.2', 'image web:2@ddddddd'],
  });
});

test('links are web addresses without credentials', () => {
  const urls = [
    'javascript:alert(1)',
    'https://me:word@example.com',
    'https://example.com/?token=T',
    'wiki',
    'https://example.com/a b',
  ];
  const message = messageIn(situation('failure', {}, { descriptor: { links: urls.map((url) => ({ url })) } }));
  expect(message.links).toEqual([{ label: 'example.com', url: 'https://example.com/a%20b' }]);
});

test.for([
  [{ kubeconfigSecretRef: { name: 'edge-1-kubeconfig' } }, 'edge-1'],
  [{ kubeconfigSecretRef: { name: 'a' }, name: 'projects/p/locations/l/clusters/edge-2' }, 'edge-2'],
] as const)('the target %j is called %s', ([cluster, name]) => {
  expect(titleOf(messageIn(situation('recovery', {}, { cluster })))).toBe(`team/shop on ${name} (from prod) recovered`);
});

test('without a flag, a cluster is named after its context, its issuer or its CA', async () => {
  const nameOf = (iss: string, rest: Partial<Connection> = {}): Promise<string> => {
    const authorization = `Bearer a.${Buffer.from(JSON.stringify({ iss })).toString('base64url')}.c`;
    return defaultClusterName({ server: '', tls: {}, headers: async () => ({ authorization }), ...rest });
  };
  expect([
    await nameOf('', { context: 'arn:aws:eks:eu-west-1:123456789012:cluster/one' }),
    await nameOf('', { context: 'kubernetes-admin@two' }),
    await nameOf('https://container.googleapis.com/v1/projects/p/locations/l/clusters/three'),
    await nameOf('https://oidc.eks.eu-west-1.amazonaws.com/id/0123456789ABCDEF'),
  ]).toEqual(['one', 'two', 'three', 'eks-eu-west-1-01234567']);
  const [one, two] = await Promise.all(
    ['a', 'b'].map((ca) => nameOf('https://kubernetes.default.svc', { tls: { ca } })),
  );
  expect(one).toMatch(/^cluster-[0-9a-f]{8}$/);
  expect(one).not.toBe(two);
});
