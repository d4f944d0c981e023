import { writeFile } from 'node:fs/promises';
import { availableParallelism, cpus } from 'node:os';
import { messageOf } from '../src/api/failure.ts';
import { findControlPlane } from '../src/sandbox/control-plane/find.ts';
import { FLEET_PARTS, parseOptions, SCENARIOS } from './options.ts';
import { check } from './parts/check.ts';
import { commits, drift, idle, install, push, restart } from './parts/fleet.ts';
import { floor } from './parts/floor.ts';
import { limits } from './parts/limits.ts';
import { page } from './parts/page.ts';
import { parent } from './parts/parent.ts';
import { fairness, largeApp, largeRepo, secrets } from './parts/scenarios.ts';
import { tableOf, type Figure, type Row } from './report.ts';
import { Fleet } from './rig/fleet.ts';
import { withRig, type Rig } from './rig/rig.ts';

const options = parseOptions();
if (process.platform !== 'linux') throw new Error('the benchmark reads /proc, and so needs Linux');
const programs = await findControlPlane({ env: process.env, progress: console.error });
const isChosen = (part: string): boolean => options.only.includes(part);
const rows: Row[] = [];
let floorSeconds: number | undefined;

function keep(part: string, figures: readonly Figure[]): void {
  rows.push(...figures.map((figure) => ({ part, ...figure })));
}

async function record(rig: Rig, part: string, measure: () => Promise<Figure[]>): Promise<void> {
  console.error(`measuring: ${part}`);
  await rig.agent.enter(part);
  keep(part, await measure());
}

/** A failure loses only the figures of one rig, and the benchmark goes on. */
async function onNewRig(work: (rig: Rig) => Promise<void>): Promise<void> {
  await withRig(options, programs, (rig) =>
    work(rig).catch((error: unknown) => {
      console.error([`failed: ${messageOf(error)}`, ...rig.agent.recentWarnings()].join('\n'));
      process.exitCode = 1;
    }),
  );
}

async function measureFloor(rig: Rig): Promise<void> {
  await record(rig, 'floor', async () => {
    floorSeconds = await floor(rig);
    return [{ name: 'bare apply', value: floorSeconds, unit: 's' }];
  });
}

async function measureFleet(rig: Rig): Promise<void> {
  const parts = { install: (fleet: Fleet) => install(fleet, floorSeconds), idle, drift, push, restart, commits };
  const fleet = await Fleet.prepare(rig);
  await fleet.startAgent();
  for (const part of FLEET_PARTS) {
    if (part === 'install' || isChosen(part)) await record(rig, part, () => parts[part](fleet));
  }
  keep('fleet', await rig.agent.finish());
}

if (isChosen('floor')) await onNewRig(measureFloor);
if (FLEET_PARTS.some(isChosen)) await onNewRig(measureFleet);
for (const part of SCENARIOS.filter(isChosen)) {
  const scenario = { parent, fairness, 'large-app': largeApp, 'large-repo': largeRepo, secrets, limits }[part];
  // The targets for a whole run are those of ordinary Apps.
  const totals = async ({ agent }: Rig): Promise<Figure[]> => (part === 'limits' ? [] : agent.finish());
  await onNewRig((rig) =>
    record(rig, part, async () => [...(await scenario(rig, floorSeconds)), ...(await totals(rig))]),
  );
}
if (isChosen('check')) {
  console.error('measuring: check');
  keep('check', await check(options));
}
if (isChosen('page')) await onNewRig((rig) => record(rig, 'page', () => page(rig)));

const machine = `${availableParallelism()} cores of ${cpus()[0]?.model ?? process.arch}, Node ${process.version}`;
console.log(`\n${['npm run bench --', ...process.argv.slice(2)].join(' ')}\n${machine}\n\n${tableOf(rows)}`);
if (options.json !== undefined)
  await writeFile(options.json, `${JSON.stringify({ options, machine, rows }, null, 2)}\n`);
