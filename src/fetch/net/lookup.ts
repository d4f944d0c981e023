import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import type { LookupFunction } from 'node:net';
import type { HostPolicy } from './policy.ts';

/**
 * Checks the addresses that the socket then uses, which prevents DNS rebinding. Concurrent lookups of one name are
 * merged, because each blocks a thread of Node's small pool.
 */
export function checkedLookup(
  policy: HostPolicy,
  resolve = (host: string) => lookup(host, { all: true }),
): LookupFunction {
  const running = new Map<string, Promise<LookupAddress[]>>();
  const check = async (host: string): Promise<LookupAddress[]> => {
    const found = await resolve(host).finally(() => running.delete(host));
    const addresses = found.map(({ address }) => address);
    policy.check(host, addresses);
    return found;
  };
  return (host, { all }, callback) => {
    const result = running.get(host) ?? check(host);
    running.set(host, result);
    result.then(
      (found) => (all ? callback(null, found) : callback(null, found[0]?.address ?? '', found[0]?.family)),
      (error: NodeJS.ErrnoException) => callback(error, []),
    );
  };
}
