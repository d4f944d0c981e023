import { expect, test } from 'vitest';
import { asyncCache } from '../../../src/fetch/store/async-cache.ts';

type Sized = { size: number };

const newCache = (): ReturnType<typeof asyncCache<Sized>> => asyncCache<Sized>(10, ({ size }) => size);

test('concurrent and later calls for one key share one result', async () => {
  const cache = newCache();
  const get = (): Promise<Sized> => cache('a', async () => ({ size: 1 }));
  const [first, second] = await Promise.all([get(), get()]);
  expect(second).toBe(first);
  expect(await get()).toBe(first);
});

test('a failure is not cached', async () => {
  const cache = newCache();
  await expect(cache('a', () => Promise.reject(new Error('broken')))).rejects.toThrow('broken');
  expect(await cache('a', async () => ({ size: 1 }))).toEqual({ size: 1 });
});

test('a result that is larger than the cache is kept too, until others push it out', async () => {
  const cache = newCache();
  expect(await cache('a', async () => ({ size: 11 }))).toEqual({ size: 11 });
  expect(await cache('a', async () => ({ size: 1 }))).toEqual({ size: 11 });
  for (const key of ['b', 'c', 'd']) await cache(key, async () => ({ size: 3 }));
  expect(await cache('a', async () => ({ size: 1 }))).toEqual({ size: 1 });
});

test('a call succeeds even if its entry is evicted while it runs', async () => {
  const cache = newCache();
  const outer = await cache('outer', async () => {
    for (const key of ['a', 'b', 'c']) await cache(key, async () => ({ size: 9 }));
    return { size: 2 };
  });
  expect(outer).toEqual({ size: 2 });
});
