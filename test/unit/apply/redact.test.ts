import fc from 'fast-check';
import { expect, test } from 'vitest';
import { redactor, secretValuesOf } from '../../../src/apply/redact.ts';
import { object, SEEDED } from './objects.ts';

const base64 = (text: string): string => Buffer.from(text).toString('base64');

test.each([
  [['hunter2'], 'bad value "hunter2" here', 'bad value "[redacted]" here'],
  [['hunter2'], 'dbhunter2x', 'db[redacted]x'],
  [['hunter2\n'], 'hunter2', '[redacted]'],
  [['hunter2'], 'aHVudGVyMg== aHVudGVyMg', '[redacted] [redacted]'],
  [['a"b\\c'], String.raw`"a\"b\\c"`, '"[redacted]"'],
  [['a<b>&c'], String.raw`a\u003cb\u003e\u0026c`, '[redacted]'],
  [['p@ss/word'], '?key=p%40ss%2Fword', '?key=[redacted]'],
  [['first line\r\n  second line'], 'at: second line', 'at: [redacted]'],
  [['abcdef', 'defghi'], 'abcdefghi', '[redacted]'],
  [['$&$1'], 'x $&$1', 'x [redacted]'],
  [['', 'abc', 'true'], 'abc is true', 'abc is true'],
])('with the secrets %j, %j becomes %j', (secrets, text, expected) => {
  expect(redactor(secrets)(text)).toBe(expected);
});

test.each([
  ['GET https://me:pw@host/a.git failed', 'GET https://[redacted]@host/a.git failed'],
  ['https://token@host', 'https://[redacted]@host'],
  ['postgres://me:p@ss@host/db', 'postgres://[redacted]@host/db'],
  ['https://me:pa/ss@host/a', 'https://[redacted]@host/a'],
  ['"https://host/a.tgz?ref=v1&private_token=abc#top"', '"https://host/a.tgz?ref=v1&private_token=[redacted]#top"'],
  [
    'https://host/a?X-Amz-Signature=1f&sig=2e&design=b',
    'https://host/a?X-Amz-Signature=[redacted]&sig=[redacted]&design=b',
  ],
  ['oci://host:5000/shop@sha256:abc', 'oci://host:5000/shop@sha256:abc'],
  ['https://host/a by me@example.com', 'https://host/a by me@example.com'],
])('%s is shown as %s', (text, expected) => expect(redactor([])(text)).toBe(expected));

test('no secret survives, plain or in base64, whatever stands around it', () => {
  const secret = fc.stringMatching(/^[!-Z]{4,30}$/);
  fc.assert(
    fc.property(fc.array(secret, { minLength: 1, maxLength: 4 }), fc.string(), (secrets, filler) => {
      const spellings = secrets.flatMap((text) => [text, base64(text), JSON.stringify(text).slice(1, -1)]);
      const masked = redactor(secrets)(spellings.join(filler));
      expect(spellings.filter((spelling) => masked.includes(spelling))).toEqual([]);
    }),
    SEEDED,
  );
});

test.each(['me:', 'bob:', 'anna:'])('a secret is masked in the base64 of %sSECRET', (user) => {
  const masked = redactor(['correct-horse-battery'])(base64(`${user}correct-horse-battery\n`));
  expect(masked).toMatch(/^[\w+/]{4,8}\[redacted\][\w+/=]{0,4}$/);
});

test('the values of a Secret are found however malformed it is', () => {
  const content = { data: { a: base64('one') }, stringData: { b: 1234, c: { d: ['two'] }, e: null } };
  expect(secretValuesOf(object('Secret', {}, content))).toEqual(['1234', 'two', base64('one'), 'one']);
  expect(secretValuesOf(object('Secret', {}, { stringData: 'bare' }))).toEqual(['bare']);
  expect(secretValuesOf(object('ConfigMap', {}, content))).toEqual([]);
});
