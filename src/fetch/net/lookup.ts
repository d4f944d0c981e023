import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import type { LookupFunction } from 'node:net';
import type { HostPolicy } from './policy.ts';

/**
 * Checks the very addresses that the socket then uses, so a name cannot change its answer in between. Lookups of one
 * name are merged, because each one occupies a thread of a small pool for as long as the name server takes.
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
    const answer = running.get(host) ?? check(host);
    running.set(host, answer);
    answer.then(
      (found) => (all ? callback(null, found) : callback(null, found[0]?.address ?? '', found[0]?.family)),
      (error: NodeJS.ErrnoException) => callback(error, []),
    );
  };
}
