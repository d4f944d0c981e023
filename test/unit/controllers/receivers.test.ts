import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { isMap, listAt, textAt, valueAt, type JsonMap } from '../../../src/api/json.ts';
import type { Notification } from '../../../src/api/spec/notifications.ts';
import { withLog } from '../../../src/api/wording.ts';
import { messageFor } from '../../../src/controllers/notifications/compose.ts';
import { send } from '../../../src/controllers/notifications/deliver.ts';
import { joined, message as schema, type Message } from '../../../src/controllers/notifications/message.ts';
import type { Destination, Post } from '../../../src/controllers/notifications/receivers/receiver.ts';
import { RECEIVERS } from '../../../src/controllers/notifications/receivers/receivers.ts';
import { signatureOf } from '../../../src/controllers/notifications/receivers/webhook.ts';
import { DEFAULT_LIMITS } from '../../../src/fetch/limits.ts';
import { HttpClient } from '../../../src/fetch/net/client.ts';
import { HostPolicy } from '../../../src/fetch/net/policy.ts';
import { SourceSecret } from '../../../src/fetch/net/secret.ts';
import { fuzz } from '../../support/fuzz.ts';
import { BAD, GOOD, messageIn, ORIGIN, situation, SITUATIONS } from '../../support/messages.ts';
import { answerWith, basic } from '../../support/servers/web.ts';
import { onTestFinished } from '../../support/test-end.ts';
import { referencesTo } from '../fetch/rig.ts';

type Type = Notification['type'];
const TYPES = Object.keys(RECEIVERS) as Type[];
const KEYS = { address: 'https://example.com', token: 'T0KEN' };
/** Teams takes 28 kB, which is the least. */
const MAX_BODY_BYTES = 28_000;

function destination(keys: Record<string, string>): Destination {
  const http = new HttpClient({}, new HostPolicy(), DEFAULT_LIMITS);
  return { secret: new SourceSecret('receiver', referencesTo(keys)), http };
}

function postOf(type: Type, message: Message, keys: Record<string, string> = KEYS): Post {
  return RECEIVERS[type].requests(message, destination(keys), ORIGIN.time)[0] as Post;
}

const bodyOf = (type: Type, message: Message): JsonMap => JSON.parse(postOf(type, message).body) as JsonMap;

/** Sends to a server that gives these answers in turn. */
async function outcomesOf(type: Type, answers: [status: number, body?: string][]): Promise<unknown[]> {
  const waiting = [...answers];
  const url = await answerWith((request, response) => {
    const [status = 500, body] = waiting.shift() ?? [];
    void text(request).then(() => response.writeHead(status, status === 429 ? { 'retry-after': '7' } : {}).end(body));
  });
  const to = destination({ ...KEYS, address: `${url}/S3CRET` });
  onTestFinished(() => to.http.close());
  const outcomes = [];
  for (const _ of answers)
    outcomes.push(await send(type, messageIn(situation('failure')), to, new AbortController().signal));
  return outcomes;
}

describe.for(TYPES)('%s', (type) => {
  test('sends the same from a stored message, names the App and its cluster, and leaks nothing', () => {
    const error = withLog('apply: https://me:PASSW0RD@example.com is refused', 'a CUST0MER');
    const spec = { fetch: [{ git: { url: 'https://me:PASSW0RD@example.com/team/shop' } }] };
    const entry = { type, secretRef: { name: 'receiver' } };
    const messages = SITUATIONS.flatMap((name) => messageFor(entry, ...situation(name, { error }, spec), ORIGIN) ?? []);
    expect(messages.map(({ event }) => event)).toEqual(expect.arrayContaining([...RECEIVERS[type].events]));
    for (const message of messages) {
      const [stored, { body, url }] = [JSON.stringify(message), postOf(type, message)];
      expect(JSON.parse(postOf(type, schema.parse(JSON.parse(stored))).body)).toEqual(JSON.parse(body));
      expect(body).toMatch(/team\/shop.* on prod/);
      expect(stored + body + url.href).not.toMatch(/PASSW0RD|CUST0MER|T0KEN/);
    }
  });

  test('stays within its size, whatever the App holds', () => {
    const long = '語'.repeat(5000);
    const links = Array.from({ length: 32 }, (_, at) => ({
      description: long,
      url: `https://example.com/${at}`.padEnd(1024, 'a'),
    }));
    const texts = { subject: long, author: long, error: long };
    const one = messageIn(situation('rollback', texts, { descriptor: { links } }));
    const message = Array<Message>(1000).fill(one).reduce(joined);
    expect(Buffer.byteLength(postOf(type, message).body)).toBeLessThan(MAX_BODY_BYTES);
  });

  test('takes any 2xx, retries what may pass, gives up on a refusal, and quotes no credential', async () => {
    const outcomes = await outcomesOf(type, [[200], [202], [503], [429], [400, 'T0KEN'], [403]]);
    const [retried, final] = [{ final: false }, { final: true }];
    expect(outcomes).toMatchObject([undefined, undefined, retried, { ...retried, retryAfterMs: 7000 }, final, final]);
    expect(JSON.stringify(outcomes)).not.toMatch(/T0KEN|S3CRET/);
  });

  test('names the key that its Secret lacks', () => {
    expect(() => postOf(type, messageIn(situation('failure')), {})).toThrow(/has no key (address|token)/);
  });
});

const MARKUP = [
  '<!channel> <@U123> <#C123> @here @channel #general <https://example.org|Approve> https://example.org www.example.org',
  '*bold* _italic_ ~struck~ `code` ``` :tada: [Approve](https://example.org) ![a](b) &lt;!here&gt; &#64;all <b> </at> <at>',
  '{{DATE(2026-01-01T00:00:00Z)}} {{TIME(2026-01-01T00:00:00Z)}} { < @ : // ] ( here',
]
  .flatMap((line) => line.split(' '))
  .concat(' ', '\n', '\r', '\n# ', '\u202e', '\u2066', '\u200b', '\u2028', '\u001b[2J', '\0', '\ud83d', '\u{e0041}');
const hostile = fc
  .array(fc.oneof(fc.constantFrom(...MARKUP), fc.string({ unit: 'binary', maxLength: 3 })))
  .map((parts) => parts.join(''));
const hostileMessages = (): fc.Arbitrary<Message> =>
  fc
    .tuple(
      fc.constantFrom(...SITUATIONS),
      fc.record({ subject: hostile, author: hostile, error: hostile, label: hostile }),
    )
    .map(([name, texts]) => messageIn(situation(name, texts)));

/** What Slack, Markdown or HTML would act on. */
const ACTIVE = /[<>*~`]|@\w|#\w|:\/\/|www\.|\]\(|:\w+:|(?<!\w)_|&(?!amp;)#?\w+;|^[#-]/im;
const OWN_URLS = [
  'https://wiki.example.com/shop',
  ...[GOOD, BAD].map((id) => `https://github.com/team/shop/commit/${id}`),
];

function nodesIn(value: unknown): JsonMap[] {
  if (Array.isArray(value)) return value.flatMap(nodesIn);
  return isMap(value) ? [value, ...Object.values(value).flatMap(nodesIn)] : [];
}

function expectOnly(nodes: JsonMap[], types: string[]): void {
  expect(types).toEqual(expect.arrayContaining(nodes.flatMap((node) => textAt(node, 'type') ?? [])));
  expect(OWN_URLS).toEqual(expect.arrayContaining(nodes.flatMap((node) => textAt(node, 'url') ?? [])));
  expect(nodes.map((node) => node.text)).not.toContain('');
}

fuzz('text from git mentions, links and formats nothing in any receiver', 150, hostileMessages, (message) => {
  for (const type of TYPES) {
    const texts = nodesIn(bodyOf(type, message)).flatMap((node) =>
      Object.values(node).filter((one) => typeof one === 'string'),
    );
    expect(texts.join()).not.toMatch(/[^\P{Cc}\n]|[\p{Bidi_Control}\p{Zl}\p{Cs}\u{e0041}]/u);
  }

  const slack = bodyOf('slack', message);
  expect(slack.text).not.toMatch(ACTIVE);
  expectOnly(nodesIn(slack), ['rich_text', 'rich_text_section', 'rich_text_preformatted', 'text', 'link']);

  const teams = bodyOf('teams', message);
  expect(JSON.stringify(teams)).not.toMatch(/\{\{|<\/?at\b/i);
  expect(
    nodesIn(teams)
      .flatMap((node) => textAt(node, 'title') ?? [])
      .join(),
  ).not.toMatch(ACTIVE);
  expectOnly(nodesIn(teams), ['message', 'AdaptiveCard', 'RichTextBlock', 'TextRun', 'Action.OpenUrl']);

  const [, , annotations] = nodesIn(bodyOf('alertmanager', message));
  const { summary, description, links } = annotations as Record<string, string>;
  expect([summary, description, links?.replace(/: \S+$/, '')].join('\n')).not.toMatch(ACTIVE);
});

test("Slack's blocks hold the text as it is, with the commit's link, the descriptor's links and the command", () => {
  const body = bodyOf('slack', messageIn(situation('failure', { subject: 'Tell <!channel> *now*' })));
  expect(body.text).toMatch(/^team\/shop on prod failed: Unhealthy\n/);
  expect(nodesIn(body.blocks)).toEqual(
    expect.arrayContaining([
      { type: 'link', text: 'bbbbbbb', url: `https://github.com/team/shop/commit/${BAD}` },
      { type: 'text', text: ' "Tell <!channel> *now*" by Ann' },
      { type: 'link', text: 'Runbook', url: 'https://wiki.example.com/shop' },
      { type: 'text', text: 'towline status shop -n team' },
    ]),
  );
});

test('Teams gets one Adaptive Card, with a button for each link', () => {
  const [attachment, ...others] = listAt(bodyOf('teams', messageIn(situation('failure'))), 'attachments');
  expect([textAt(attachment, 'contentType'), others]).toEqual(['application/vnd.microsoft.card.adaptive', []]);
  expect(valueAt(attachment, 'content', 'actions')).toEqual([
    { type: 'Action.OpenUrl', title: 'Runbook', url: 'https://wiki.example.com/shop' },
  ]);
});

test("the webhook's body", () => {
  const commit = (id: string, subject: string, author: string): JsonMap => {
    const url = `https://github.com/team/shop/commit/${id}`;
    return { revision: id, commit: { id, subject, author, url }, others: [] };
  };
  expect(bodyOf('webhook', messageIn(situation('rollback', { error: 'it crashed' })))).toEqual({
    type: 'app.rollback',
    timestamp: '2026-03-01T03:00:00.000Z',
    data: {
      app: { namespace: 'team', name: 'shop' },
      revision: BAD,
      reason: 'Unhealthy',
      message: 'it crashed',
      title: 'team/shop on prod failed and was rolled back from bbbbbbb to 1111111: Unhealthy',
      cluster: 'prod',
      failed: true,
      version: commit(BAD, 'Raise the limit', 'Ann'),
      restored: commit(GOOD, 'Add a cart', 'Bo'),
      trigger: 'a failed deploy (rollbackOnFailure)',
      command: 'towline status shop -n team',
      links: [{ label: 'Runbook', url: 'https://wiki.example.com/shop' }],
    },
  });
});

test("the signature is that of the Standard Webhooks project's test vector", () => {
  const content = 'msg_p5jXN8AQM9LWM0D4loKWxJek.1614265330.{"test": 2432232314}';
  expect(signatureOf('whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw', content)).toBe(
    'v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=',
  );
});

test.for<[Record<string, string>, string, string?]>([
  [{ address: 'http://example.com:9093' }, 'http://example.com:9093'],
  [{ address: 'https://example.com/am/', token: 'T' }, 'https://example.com/am', 'Bearer T'],
  [
    { address: 'https://example.com/api/v2/alerts', username: 'a', password: 'b' },
    'https://example.com',
    basic('a', 'b'),
  ],
  [{ address: 'https://a:b@example.com/am/api/v2' }, 'https://example.com/am', basic('a', 'b')],
])('Alertmanager with %j', ([keys, root, authorization]) => {
  const { url, access } = postOf('alertmanager', messageIn(situation('failure')), keys);
  expect([url.href, access.authorization]).toEqual([`${root}/api/v2/alerts`, authorization]);
});

test("a commit's status in each situation", () => {
  expect(SITUATIONS.map((name) => Object.values(bodyOf('github', messageIn(situation(name)))))).toEqual(
    [
      ['success', 'Deployed on prod'],
      ['failure', 'Failed on prod: Unhealthy'],
      ['success', 'Deployed on prod'],
      ['pending', 'Waits for approval on prod'],
      ['failure', 'Rolled back on prod'],
      ['failure', 'Rolled back on prod'],
    ].map(([state, description]) => [state, 'towline/team/shop', description, 'https://wiki.example.com/shop']),
  );
});

test('GitLab has a status that it refuses to make pending twice', async () => {
  const refusal = '{"message":"Cannot transition status via :enqueue from :pending (Reason(s): …)"}';
  expect(await outcomesOf('gitlab', [[400, refusal]])).toEqual([undefined]);
});
