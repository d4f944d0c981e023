import { expect, test } from 'vitest';
import type { App } from '../../../src/api/app.ts';
import { recordOf } from '../../../src/api/record.ts';
import { annotated, failureOf, object } from '../apply/objects.ts';

const appWith = (text: string): App => annotated('App', { 'towline.dev/record': text }) as App;

test('a record is read back whole, and a new App has none', () => {
  const record = { version: 1, target: 'local', scopes: ['Secret/team'], jobs: { a: { digest: 'd' } }, closing: true };
  expect(recordOf(appWith(JSON.stringify(record)))).toEqual(record);
  expect(recordOf(object('App') as App)).toBeUndefined();
});

test.each([
  '',
  '{"version":1,',
  'null',
  '{"version":1,"target":"local"}',
  '{"version":2,"target":"local","scopes":[]}',
])('the record "%s" is refused, not taken for an empty one', (text) =>
  expect(failureOf(() => recordOf(appWith(text)))).toMatchObject({ reason: 'UnreadableRecord', terminal: true }),
);
