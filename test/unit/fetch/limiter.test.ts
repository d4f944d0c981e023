import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { HostLimiter } from '../../../src/fetch/net/limiter.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test('a slow host never gets more concurrent requests than the limit', async () => {
  const limiter = new HostLimiter(8);
  const open: (() => void)[] = [];
  const request = (): Promise<void> => new Promise((answer) => open.push(answer));
  for (let count = 0; count < 100; count++) void limiter.run('host', request);
  for (let count = 0; count < 50; count++) {
    await vi.advanceTimersByTimeAsync(200);
    expect(open).toHaveLength(8);
    open.shift()?.();
  }
});

test('hanging requests release their slots', async () => {
  const limiter = new HostLimiter(2);
  for (const _ of [1, 2]) void limiter.run('host', () => new Promise(() => undefined));
  const answered = vi.fn<() => void>();
  void limiter.run('host', async () => answered());
  await vi.advanceTimersByTimeAsync(499);
  expect(answered).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect(answered).toHaveBeenCalledOnce();
});
