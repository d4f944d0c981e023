import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { AppStatus } from '../../../src/api/status.ts';
import { nextStatus, type StatusUpdate, type Outcome } from '../../../src/app/status/status.ts';
import { redactor } from '../../../src/apply/redact.ts';
import { statusViolations } from '../../support/invariants.ts';
import { SEEDED } from '../apply/objects.ts';

const SECRET = 'hunter2';
const ENCODED = 'aHVudGVyMg';
const redact = redactor([SECRET]);

const maybe = <T>(value: fc.Arbitrary<T>): fc.Arbitrary<T | undefined> => fc.option(value, { nil: undefined, freq: 2 });
const piece = fc.constantFrom(
  SECRET,
  ENCODED,
  'Word',
  'a',
  ' ',
  '\n',
  '\u2028',
  '\0',
  '\ud83d',
  '😀'.repeat(130),
  'x'.repeat(1990),
);
const text = fc.array(piece, { maxLength: 3 }).map((pieces) => pieces.join(''));
const reason = fc.constantFrom('Because', 'two words', 'lower', '');
const notice = fc.record({
  apiVersion: fc.constant('v1'),
  kind: fc.constantFrom('Pod', 'Secret'),
  namespace: maybe(text),
  name: text,
  message: text,
});
const component = fc
  .tuple(notice, maybe(text), fc.constantFrom('Healthy', 'Progressing', 'Failed', 'Missing'))
  .map(([named, message, health]) => ({ ...named, message, health }));

/** A few items, or those over and over until they exceed every cap. */
function list<T>(item: fc.Arbitrary<T>): fc.Arbitrary<T[] | undefined> {
  const repeated = fc.tuple(fc.array(item, { maxLength: 3 }), fc.constantFrom(1, 1, 1, 30));
  return maybe(repeated.map(([items, times]) => items.flatMap((one) => Array<T>(times).fill(one))));
}

const outcome: fc.Arbitrary<Outcome> = fc.oneof(
  fc.record({ phase: fc.constantFrom('Reconciling', 'Deleting'), reason, message: text }),
  fc.record({ phase: fc.constant('ReconcileSucceeded'), digest: maybe(fc.constantFrom('1', '2')) }),
  fc.record({
    phase: fc.constantFrom('ReconcileFailed', 'DeleteFailed'),
    failure: fc.record({
      stage: fc.constant('apply'),
      reason,
      cause: text,
      where: maybe(text),
      hint: maybe(text),
      terminal: maybe(fc.boolean()),
    }),
  }),
  fc.constant({ phase: 'Unchanged' as const }),
);
const observation: fc.Arbitrary<StatusUpdate> = fc.record({
  generation: fc.integer({ min: 1, max: 3 }),
  outcome,
  halted: maybe(fc.constantFrom('Paused', 'Canceled')),
  revision: maybe(fc.constantFrom('a', 'b', 'c')),
  components: list(component),
  drifted: list(notice),
  kept: list(notice),
  skippedFiles: list(text),
});

test('any run of observations gives a valid status that holds no secret and is not written twice', () => {
  fc.assert(
    fc.property(fc.array(observation, { minLength: 1, maxLength: 8 }), (observations) => {
      let status: AppStatus = {};
      for (const seen of observations) {
        status = nextStatus(status, seen, redact, new Date(0));
        const metadata = { namespace: 'team', name: 'shop', generation: seen.generation };
        expect(statusViolations({ apiVersion: 'v1', kind: 'App', metadata, spec: { fetch: [] }, status })).toEqual([]);
        const stored = JSON.stringify(status);
        expect(
          [SECRET, ENCODED, String.raw`\ud83d`, String.raw`\u0000`].filter((part) => stored.includes(part)),
        ).toEqual([]);
        expect(nextStatus(status, seen, redact, new Date(60_000))).toEqual(status);
      }
    }),
    { ...SEEDED, numRuns: 100 },
  );
});

test('history keeps the newest ten deploys', () => {
  const status = 'abcdefghijkl'
    .split('')
    .reduce<AppStatus>(
      (last, revision) =>
        nextStatus(
          last,
          { generation: 1, revision, number: revision.charCodeAt(0), outcome: { phase: 'ReconcileSucceeded' } },
          redact,
          new Date(0),
        ),
      {},
    );
  expect(status.history?.map(({ revision }) => revision).join('')).toBe('lkjihgfedc');
});
