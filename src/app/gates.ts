import type { AppSpec } from '../api/spec/app.ts';
import { timeOf, type Pending } from '../api/status.ts';
import type { Release } from '../apply/release.ts';
import type { Access } from './access.ts';
import { changesBetween } from './changes.ts';
import { nextOpening } from './gates/timetable.ts';
import { recall } from './recall.ts';
import type { Run } from './run.ts';
import type { Version } from './session.ts';
import { haveSameContent } from './start.ts';
import { requestOf } from './status/status.ts';

const DAY_MS = 86_400_000;

interface Closed {
  until: number;
  /** False if no window opens within a year, and `until` is only when to look again. */
  opensThen: boolean;
}

/** Undefined while the windows are open. Throws a Failure if one makes no sense. */
export function closureOf({ windows }: AppSpec): Closed | undefined {
  const now = Date.now();
  const opening = nextOpening(windows ?? [], now);
  return opening === now ? undefined : { until: opening ?? now + DAY_MS, opensThen: opening !== undefined };
}

/** `sync --force` opens the windows for the release that it finds, and for no later one. */
export async function noteForce(run: Run, { context: { inventory } }: Access, { id }: Release): Promise<void> {
  const force = run.unansweredForce;
  if (force === undefined || force === inventory.steering.handled?.force) return;
  inventory.noteSteering({ forced: id, handled: { ...inventory.steering.handled, force } });
  await inventory.flush();
}

/** What a new release waits for, if it may not start. */
export async function pendingOf(
  run: Run,
  spec: AppSpec,
  access: Access,
  release: Release,
  version: Version,
): Promise<{ pending: Pending; dueAt: number | undefined } | undefined> {
  const { forced, deploys: [last] = [] } = access.context.inventory.steering;
  const unapproved = spec.approval === 'manual' && requestOf(run.app, 'approve') !== release.id;
  const closed = forced === release.id ? undefined : closureOf(spec);
  const hasBegun = last?.release === release.id;
  if ((!unapproved && closed === undefined) || hasBegun) return undefined;
  await recall(run, access, true);
  const deployed = access.presence.current?.release;
  const { summary, changes } = changesBetween(deployed, release);
  const isSame = changes.length === 0 && deployed !== undefined && haveSameContent(deployed, release);
  // A rollback ran no hooks, so the same objects as an ordinary release would.
  if (isSame && !(deployed.isRollback && release.plan.change !== undefined)) return undefined;
  const reason = unapproved ? 'AwaitingApproval' : 'OutsideWindow';
  const nextWindow = closed?.opensThen ? timeOf(new Date(closed.until)) : undefined;
  return { pending: { id: release.id, ...version, reason, nextWindow, summary, changes }, dueAt: closed?.until };
}
