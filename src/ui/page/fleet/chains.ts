// The chains that `promotion.from` makes. These functions are pure.
import type { Verification } from '../../../api/verdict.ts';
import { compareText, shortRevision, shortVersion, spanOf } from '../../../api/wording.ts';
import type { FleetRow, StageLink } from '../../fleet/protocol.ts';
import { rankOf } from './filter.ts';

export interface Stage {
  key: string;
  /** Absent for an App that is in another cluster, does not exist or cannot be read. */
  row?: FleetRow;
  /** For a stage without a row, what a later one says of it. */
  link?: StageLink;
  from: Stage[];
  to: Stage[];
  column: number;
}

/** Stages that are connected, however they fan in or out. A stage is one column after the last that it follows. */
export interface Chain {
  key: string;
  stages: Stage[];
  /** Some of its stages follow each other in a circle. */
  isCircular: boolean;
  /** The worst rank of its stages. */
  rank: number;
}

export interface Verdict {
  tone: 'good' | 'wait' | 'bad' | 'idle';
  text: string;
}

/** Those that need attention come first. */
export function chainsOf(rows: readonly FleetRow[]): Chain[] {
  const byKey = new Map(rows.map((row) => [row.key, row]));
  const stages = new Map<string, Stage>();
  const stageOf = (key: string): Stage => {
    const stage = stages.get(key) ?? { key, row: byKey.get(key), from: [], to: [], column: 0 };
    stages.set(key, stage);
    return stage;
  };
  for (const { key, from = [] } of rows) {
    for (const link of from) {
      const [earlier, later] = [stageOf(link.key), stageOf(key)];
      if (!earlier.link?.verified) earlier.link = link;
      if (earlier.to.at(-1) === later) continue;
      earlier.to.push(later);
      later.from.push(earlier);
    }
  }
  const chains: Chain[] = [];
  for (const start of stages.values()) {
    const connected = new Set([start]);
    for (const { key, from, to } of connected) {
      stages.delete(key);
      for (const other of from.concat(to)) connected.add(other);
    }
    const members = [...connected].sort((a, b) => compareText(a.key, b.key));
    const rank = members.reduce((worst, stage) => Math.min(worst, stageRank(stage)), Number.MAX_SAFE_INTEGER);
    chains.push({ key: members[0]?.key ?? '', stages: members, isCircular: placeInColumns(members), rank });
  }
  return chains.sort(
    (a, b) => Number(b.isCircular) - Number(a.isCircular) || a.rank - b.rank || compareText(a.key, b.key),
  );
}

export function stageRank({ row }: Stage): number {
  return row ? rankOf(row) : Number.MAX_SAFE_INTEGER;
}

/** Returns whether it met a cycle. The step that closes one is left out of the count. */
function placeInColumns(stages: readonly Stage[]): boolean {
  const isPlaced = new Map<Stage, boolean>();
  const stack = [...stages];
  let isCircular = false;
  for (let stage = stack.at(-1); stage !== undefined; stage = stack.at(-1)) {
    if (!isPlaced.has(stage)) {
      isPlaced.set(stage, false);
      isCircular ||= stage.from.some((earlier) => isPlaced.get(earlier) === false);
      stack.push(...stage.from.filter((earlier) => !isPlaced.has(earlier)));
      continue;
    }
    stack.pop();
    if (isPlaced.get(stage)) continue;
    stage.column = Math.max(0, ...stage.from.map((earlier) => (isPlaced.get(earlier) ? earlier.column + 1 : 0)));
    isPlaced.set(stage, true);
  }
  return isCircular;
}

/** What a stage offers to the next. */
export function verdictOf({ row, link }: Pick<Stage, 'row' | 'link'>, now: number): Verdict {
  const verification = row ? row.verification : link?.verification;
  if (verification !== undefined) return unverified(verification, now);
  if (row === undefined) {
    const text = link?.verified ? `Last verified ${shortRevision(link.verified)}` : 'No verdict is known';
    return { tone: 'idle', text };
  }
  const { revision = '', images, verified } = row;
  if (verified === undefined) return { tone: 'idle', text: 'Nothing verified' };
  const isCurrent = verified.revision === revision && String(verified.images) === String(images);
  return isCurrent
    ? { tone: 'good', text: 'Verified' }
    : { tone: 'idle', text: `Last verified ${shortVersion(verified)}` };
}

function unverified({ state, until, message }: Verification, now: number): Verdict {
  if (state === 'Failed') return { tone: 'bad', text: `Unverified: ${message}` };
  const left = Date.parse(until ?? '') - now;
  const what = state === 'Soaking' ? 'Soaking' : 'Awaits its plan';
  return { tone: 'wait', text: left > 0 ? `${what}, ${spanOf(left)} left` : what };
}
