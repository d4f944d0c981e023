import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import type { DeliveryError } from '../../../src/controllers/notifications/deliver.ts';
import type { Message } from '../../../src/controllers/notifications/message.ts';
import { Sender } from '../../../src/controllers/notifications/sender.ts';
import type { Channel } from '../../../src/controllers/notifications/state.ts';
import { Metrics } from '../../../src/host/metrics.ts';
import { messageIn, ORIGIN, situation } from '../../support/messages.ts';

const MINUTE = 60_000;
const FAILURE = messageIn(situation('failure'));

beforeEach(() => void vi.useFakeTimers({ now: ORIGIN.time }));
afterEach(() => void vi.useRealTimers());

/** Sends for this many minutes. Each attempt is listed as its message's id and the minute. */
async function send(
  content: Partial<Channel>,
  minutes: number,
  answer: (message: Message) => DeliveryError | undefined = () => undefined,
): Promise<{ attempts: [string, number][]; problems: string[]; removals: number }> {
  const receiver = { type: 'alertmanager', secretRef: { name: 'alerts' } } as const;
  const channel = { receiver, entries: [], groups: [], deferred: {}, firing: {}, commits: [], waiting: [], ...content };
  const result: Awaited<ReturnType<typeof send>> = { attempts: [], problems: [], removals: 0 };
  const sender = new Sender({
    channels: () => [channel],
    deliver(_, message) {
      result.attempts.push([message.id, Math.floor((Date.now() - ORIGIN.time.getTime()) / MINUTE)]);
      return Promise.resolve(answer(message));
    },
    untilStored: () => undefined,
    onRemoved: () => result.removals++,
    report: (problem) => result.problems.push(problem),
    metrics: new Metrics(),
  });
  sender.wake();
  await vi.advanceTimersByTimeAsync(minutes * MINUTE);
  await sender.stop();
  return result;
}

const numbered = (count: number): Message[] => Array.from({ length: count }, (_, id) => ({ ...FAILURE, id: `${id}` }));

test('a stored alert is sent at once and then every two minutes, with nothing to write', async () => {
  const { attempts, removals } = await send({ firing: { 'team/shop': FAILURE } }, 5);
  expect([attempts.map(([, minute]) => minute), removals]).toEqual([[0, 2, 4], 0]);
});

test('a message is retried for an hour, and the next waits for it', async () => {
  const down = { cause: 'it is down', final: false };
  const { attempts, problems } = await send({ waiting: numbered(2) }, 90, ({ id }) => (id === '0' ? down : undefined));
  expect(attempts.filter(([id]) => id === '1')).toEqual([['1', 63]]);
  expect(problems.map((problem) => problem.split(' ').at(-1))).toEqual(['retried.', 'dropped.']);
});

test('past 1,000 messages the oldest are dropped, and that is reported', async () => {
  const { attempts, problems } = await send({ waiting: numbered(1002) }, 1);
  expect([attempts.length, attempts[1]?.[0], attempts.at(-1)?.[0]]).toEqual([1000, '3', '1001']);
  expect(problems).toEqual([expect.stringContaining('more than 1000 wait')]);
});
