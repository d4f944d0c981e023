import { setTimeout as delay } from 'node:timers/promises';
import fc from 'fast-check';
import { expect } from 'vitest';
import { startApiProxy, type Exchange } from '../support/api-proxy.ts';
import { cluster, startAgent } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import type { Tenant } from '../support/tenant.ts';

const SEED = 20_261_226;

type Fault = (exchange: Exchange, kill: () => Promise<unknown>) => Promise<unknown>;

const FAULTS: Record<string, Fault> = {
  fails: async ({ response }) => response.writeHead(500).end(),
  'is delayed': ({ relay }) => delay(2500).then(() => relay()),
  'lands, and its answer is cut': ({ send, response }) => send().then(() => response.destroy()),
  'is lost with the agent': (_, kill) => kill(),
  'lands, and the agent is killed': ({ send }, kill) => send().then(kill),
};

/** How many requests each phase of a scenario makes. */
export interface Requests {
  /** Each case of the sample meets its fault in every phase. */
  atLeast: number;
  /** The case with no fault checks this. */
  atMost: number;
}

/** The number of the request that goes wrong, and how. */
export type Case = readonly [nth: number, fault: string];

/** A seeded sample, or with `TOWLINE_FAULTS=all` every request with every fault, after a case with no fault. */
export function casesOf({ atLeast, atMost }: Requests): Case[] {
  const names = Object.keys(FAULTS);
  const all = names.flatMap((fault) => Array.from({ length: atMost }, (_, index): Case => [index + 1, fault]));
  if (process.env.TOWLINE_FAULTS === 'all') return [[atMost + 1, 'fails'], ...all];
  const sample = fc.sample(fc.noBias(fc.integer({ min: 1, max: atLeast })), { seed: SEED, numRuns: names.length });
  return sample.map((nth, index) => [nth, names[index] ?? '']);
}

/** `meanwhile` comes when the fault has killed the agent, or else when it has reached `isDone`. */
type Phase = (
  begin: () => Promise<unknown>,
  isDone: () => Promise<boolean>,
  meanwhile?: () => Promise<unknown>,
) => Promise<void>;

/** Starts an agent for the tenant's shard. In each phase, one of its requests goes wrong. */
export async function startFaultyAgent(tenant: Tenant, [nth, fault]: Case, requests: Requests): Promise<Phase> {
  const proxy = await startApiProxy(cluster.access);
  const start = (): ReturnType<typeof startAgent> =>
    startAgent({ access: proxy.access, args: ['--shard', tenant.namespace] });
  let agent = await start();
  let [seen, killed] = [Infinity, false];
  const kill = async (): Promise<void> => {
    await agent.kill();
    killed = true;
  };
  proxy.handle = (exchange) => (++seen === nth ? (FAULTS[fault] as Fault)(exchange, kill) : exchange.relay());

  return async (begin, isDone, meanwhile) => {
    seen = 0;
    await begin();
    await eventually(async () => killed || isDone());
    const count = seen;
    seen = Infinity;
    if (count >= nth && fault.includes('agent')) await eventually(() => killed);
    else expect(count).toBeGreaterThanOrEqual(requests.atLeast);
    if (nth > requests.atMost) expect(count).toBeLessThanOrEqual(requests.atMost);
    await meanwhile?.();
    if (killed) [agent, killed] = [await start(), false];
    await eventually(isDone);
  };
}
