import fc from 'fast-check';
import { expect, test } from 'vitest';
import { liveTextAt } from '../../../src/app/observe/generated-values/fields.ts';
import { joinParts, partsOf } from '../../../src/app/observe/generated-values/parts.ts';
import { manifest } from '../../support/manifests.ts';

type Field = [rendered: string, stubbed: string | undefined, live: string | undefined, stubbedAsBefore?: string];

const [ONE, OTHER] = ['1a'.repeat(32), '2b'.repeat(32)];
const pem = (label: string, body: string): string => `-----BEGIN ${label}-----\n${body}\n-----END ${label}-----\n`;
const [NEW_CERT, OLD_CERT] = [pem('CERTIFICATE', 'bmV3'), pem('CERTIFICATE', 'b2xk\nb2xk')];
const [NEW_KEY, OLD_KEY] = [pem('RSA PRIVATE KEY', 'TkVX'), pem('RSA PRIVATE KEY', 'T0xE')];

function carried(...fields: Field[]): string[] {
  return joinParts(
    fields.map(([rendered, stubbed, live, stubbedAsBefore = stubbed]) => ({
      parts: partsOf({ rendered, stubbed, live, stubbedAsBefore }),
      isDeployed: true,
    })),
  );
}

test.for<[string, Field, string]>([
  ['a password stays', ['fresh1', 'xstub', 'live'], 'live'],
  ['a password that the object lacks is new', ['fresh1', 'xstub', undefined], 'fresh1'],
  ['a password that Helm was given is not kept', ['fresh1', 'xstub', 'given', 'given'], 'fresh1'],
  ['a hash of other inputs is new', ['u:$2a$new', ONE, 'u:$2a$old', OTHER], 'u:$2a$new'],
  [
    "a URL gets the App's host",
    ['u:fresh1@new/db', 'u:xstub@new/db', 'u:live@old/db', 'u:xstub@old/db'],
    'u:live@new/db',
  ],
  ['two passwords keep their places', ['a=f1 b=f2', 'a=xs b=xs', 'a=l1 b=l2'], 'a=l1 b=l2'],
  ['a password stays beside a renewed hash', ['f1 h2', `xs ${ONE}`, 'l1 h1', `xs ${OTHER}`], 'l1 h2'],
  ['a line that the chart drops goes', ['pw=f1\n', 'pw=xs\n', 'pw=l1\nold=1\n'], 'pw=l1\n'],
  ['a line that the chart adds comes', ['new=1\npw=f1', 'new=1\npw=xs', 'pw=l1'], 'new=1\npw=l1'],
  ['a password that is in doubt is new', ['a\npw=f1', 'a\npw=xs', 'pw=l1\npw=l2'], 'a\npw=f1'],
  ['padding belongs to the value', ['k: Zg==', 'k: eHM=', 'k: bGl2'], 'k: bGl2'],
  ['a time stays', ['2030-02-03T11:05:00Z', '2001-02-03T04:05:06Z', '2029-01-01T00:00:00Z'], '2029-01-01T00:00:00Z'],
  ['a chart that fails on stubs keeps the field', ['fresh1', undefined, 'live'], 'live'],
  [
    'a certificate and its key stay in one file',
    [`cert:\n${NEW_CERT}\nkey:\n${NEW_KEY}`, `cert:\n${ONE}\nkey:\nkey`, `cert:\n${OLD_CERT}\nkey:\n${OLD_KEY}`],
    `cert:\n${OLD_CERT}\nkey:\n${OLD_KEY}`,
  ],
  ['a bundle stays', [NEW_CERT + NEW_KEY, `${ONE}key`, OLD_CERT + OLD_KEY], OLD_CERT + OLD_KEY],
])('%s', ([, field, expected]) => {
  expect(carried(field)).toEqual([expected]);
});

test('a new object gets the password that the others keep', () => {
  const fields: Field[] = [
    ['fresh1', 'xstub', 'live'],
    ['u:fresh1@db', 'u:xstub@db', undefined],
    [btoa('fresh1'), btoa('xstub'), undefined],
  ];
  expect(carried(...fields)).toEqual(['live', 'u:live@db', btoa('live')]);
});

test('a renewed certificate renews its key, and no password', () => {
  const fields: Field[] = [
    [NEW_CERT, ONE, OLD_CERT, OTHER],
    [NEW_KEY, 'key', OLD_KEY],
    ['fresh1', 'xstub', 'live'],
  ];
  expect(carried(...fields)).toEqual([NEW_CERT, NEW_KEY, 'live']);
});

test('a text that only its generated parts tell from the live one becomes the live one', () => {
  const fixed = fc.constantFrom(':', '@host/', '\n', ' = ', '"', '\nkey: ', '==\n');
  const generated = fc.string({ unit: 'grapheme-ascii', minLength: 8 }).filter((text) => !/[\n\r]/.test(text));
  const parts = fc.array(fc.tuple(fixed, generated, generated), { minLength: 1, maxLength: 4 });
  const property = fc.property(parts, (all) => {
    const text = (pick: (part: [string, string, string]) => string): string =>
      all.map((part) => part[0] + pick(part)).join('');
    const live = text((part) => part[2]);
    expect(carried([text((part) => part[1]), text(() => 'x1234567'), live])).toEqual([live]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('an item of a live list is found by its name', () => {
  const pod = (...env: [string, string][]): ReturnType<typeof manifest> =>
    manifest('v1', 'Pod', 'web', { env: env.map(([name, value]) => ({ name, value })) });
  const path = ['env', '0', 'value'];
  expect(liveTextAt(pod(['INJECTED', 'a'], ['TOKEN', 'b']), pod(['TOKEN', 'c']), path)).toBe('b');
  expect(liveTextAt(pod(['OTHER', 'a']), pod(['TOKEN', 'c']), path)).toBeUndefined();
});
