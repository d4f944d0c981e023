// One status for each commit, which tells the worst of what it did to an App and its children.
import { randomUUID } from 'node:crypto';
import { appKey, type App } from '../../api/app.ts';
import { readableRecordOf } from '../../api/record.ts';
import { isPendingPrune } from '../../api/removals.ts';
import { repositoryOf } from '../../api/repository-url.ts';
import type { EventType } from '../../api/spec/notifications.ts';
import { phaseConditionOf } from '../../api/status.ts';
import { attempt } from '../../host/attempt.ts';
import { blamedChildren, compose, coversChildren, wants, type Family, type AppSnapshot } from './channel.ts';
import { hasStoppedWaiting, lagsBehindChildren, type AppEvent } from './events.ts';
import { afterWaitingFor, extend, PATIENT, QUIET_MS } from './groups.ts';
import type { Message } from './message.ts';
import type { Channel, CommitState, CommitStatus } from './state.ts';
import { repositoryUrlOf } from './version.ts';

const MAX_COMMITS = 20;
/** These are posted at once, the worst first. The others wait until the children have settled. */
const URGENT_STATES = ['rollback', 'failure', 'pending'] as const;

/** What one App makes of one commit. */
interface Verdict {
  key: string;
  state: CommitState;
  message: Message;
  /** For `pending`, the id of the change that waits. */
  change?: string;
}

/** `outdated` has the revisions that the events replaced. */
export function noteCommits(channel: Channel, events: AppEvent[], snapshot: AppSnapshot, outdated: string[]): void {
  const { lineage, now } = snapshot;
  const [app, owner = app] = [lineage[0], lineage.at(-1)];
  const [key, repository] = [appKey(app.metadata), repositoryUrlOf(owner)];
  // The parent's token must reach no host that a child names.
  if (app !== owner && !isSameRepository(repositoryUrlOf(app), repository)) return forgetCommits(channel, key, now);
  for (const event of events) {
    for (const about of messagesFor(channel, event, snapshot)) {
      const message = { ...about, repository };
      const [status, state] = [statusOf(channel, message), stateOf(event, snapshot)];
      if (state === 'success') noteSameAs(channel, status, app);
      const change = state === 'pending' ? app.status?.pending?.id : undefined;
      take(channel, status, { key, state, message, change }, now, outdated);
    }
  }
  for (const status of channel.commits.toReversed()) {
    const { change } = status.apps[key] ?? {};
    if (change === undefined || isUndecided(app, status.commit, change)) continue;
    // A newer commit that changed nothing more has brought this one's change along.
    const isDeployed = app.status?.appliedDigest === change;
    if (isDeployed) noteSameAs(channel, status, app);
    take(channel, status, { key, state: isDeployed ? 'success' : 'skipped', message: status.message }, now);
  }
}

/** For an App that is deleted or no longer covered. No commit stays pending for it. */
export function forgetCommits(channel: Channel, key: string, now: number): void {
  for (const status of channel.commits.filter(({ apps }) => apps[key]?.state === 'pending')) {
    take(channel, status, { key, state: 'skipped', message: status.message }, now);
  }
}

/** Queues the statuses that no child is still on its way to, and returns when to look again. */
export function releaseCommits(channel: Channel, family: Family, now: number): number {
  const times = channel.commits.toReversed().map((status) => {
    const { wait } = status;
    if (wait === undefined) return Infinity;
    const quietMs = isBlamedWrongly(status, family) ? Infinity : QUIET_MS;
    const quietAt = Math.min(wait.joinedAt + quietMs, wait.openedAt + PATIENT.totalMs);
    // A pipeline may act on a success at once, so it waits for a slow child however long the gap is.
    const limits = { ...PATIENT, gapMs: PATIENT.totalMs };
    const dueAt = now < quietAt ? quietAt : afterWaitingFor(family.apps(), wait, limits, QUIET_MS, now);
    if (dueAt <= now) postSettled(channel, status, now);
    return dueAt > now ? dueAt : Infinity;
  });
  return Math.min(...times);
}

/** A parent recovers after its children, and the commit that mended them must not fail in between. */
function isBlamedWrongly(status: CommitStatus, family: Family): boolean {
  if (worstOf(status, ['childFailure']) === undefined) return false;
  return family.apps().some((app) => lagsBehindChildren(app, (key) => family.get(key)));
}

function isSameRepository(one: string | undefined, other: string | undefined): boolean {
  return (one && other && attempt(() => repositoryOf(one) === repositoryOf(other))) === true;
}

/** One for each commit that the event is about. Every event counts, and `events` only selects what is posted. */
function messagesFor(channel: Channel, event: AppEvent, snapshot: AppSnapshot): Message[] {
  const { hold, pending } = snapshot.lineage[0].status ?? {};
  const entries = channel.entries.map((entry) => ({ ...entry, events: undefined }));
  // No deploy would end the pending status of a commit whose removals wait.
  if (event.types.includes('pending') && isPendingPrune(pending)) return [];
  if (event.undone === undefined) return [compose(entries, event, snapshot) ?? []].flat();
  const about = (revision: string | undefined): Message[] =>
    [compose(entries, { ...event, revision }, snapshot) ?? []].flat();
  // A person who undoes only an image or a value leaves the commit deployed.
  const [running] = event.failed ? [] : about(hold?.revision).map(commitOf);
  const undone = event.undone.flatMap(about).filter((message) => commitOf(message) !== running);
  const commits = new Set(undone.map(commitOf));
  const alike = channel.commits
    .filter(
      ({ commit, sameAs }) => commit !== running && !commits.has(commit) && sameAs.some((one) => commits.has(one)),
    )
    .flatMap(({ message }) => about(message.revision));
  return [...undone, ...alike].map((message) => ({ ...message, failed: true }));
}

/** Notes the commit that began the App's current deploy. Of the many that children have, the known ones are enough. */
function noteSameAs(channel: Channel, status: CommitStatus, app: App): void {
  const parts = readableRecordOf(app)?.deploys?.[0]?.revision.split(',') ?? [];
  const matters = (part: string): boolean =>
    !coversChildren(channel) || channel.commits.some(({ commit }) => commit === part);
  status.sameAs = [...new Set([...status.sameAs, ...parts.filter(matters)])];
}

function commitOf({ version }: Message): string {
  return version?.commit?.id ?? '';
}

/** A parent sees the commit that fixes its children before they do, and is unhealthy on it until then. */
function stateOf(event: AppEvent, snapshot: AppSnapshot): CommitState {
  if (event.undone !== undefined) return 'rollback';
  if (event.failed) return blamedChildren(event, snapshot) ? 'childFailure' : 'failure';
  return event.types.includes('pending') ? 'pending' : 'success';
}

/** Whether the change waits, or is being deployed. A change that has been deployed can be followed by its removals. */
function isUndecided(app: App, commit: string, change: string): boolean {
  const { pending, observedGeneration = app.metadata.generation } = app.status ?? {};
  if (pending && !isPendingPrune(pending)) return pending.id === change || pending.revision.includes(commit);
  const isDeploying = phaseConditionOf(app.status ?? {})?.type === 'Reconciling';
  return isDeploying || observedGeneration !== app.metadata.generation || !(pending || hasStoppedWaiting(app));
}

function statusOf(channel: Channel, message: Message): CommitStatus {
  const commit = commitOf(message);
  const known = channel.commits.find((status) => status.commit === commit);
  if (known !== undefined) return known;
  const status = { commit, apps: {}, sameAs: [], message };
  const isOpen = ({ apps, wait }: CommitStatus): boolean =>
    wait !== undefined || Object.values(apps).some(({ state }) => state === 'pending');
  channel.commits = [status, ...channel.commits].filter((one, index) => index < MAX_COMMITS || isOpen(one));
  return status;
}

function take(channel: Channel, status: CommitStatus, verdict: Verdict, now: number, outdated: string[] = []): void {
  const { key, state, message, change } = verdict;
  const former = status.apps[key]?.state;
  // Only a successful deploy of the commit ends its failure.
  if (state === 'success') delete status.apps[key];
  else if (former === 'rollback' || (former === 'failure' && state === 'pending')) return;
  else status.apps[key] = { state, change };
  status.message = message;
  const worst = worstOf(status, URGENT_STATES);
  if (worst !== undefined) {
    status.wait = undefined;
    if (worst === state || worst === 'pending') post(channel, status, worst, now);
    return;
  }
  const wait = { openedAt: now, joinedAt: now, outdated };
  extend((status.wait ??= wait), wait);
  if (!coversChildren(channel)) postSettled(channel, status, now);
}

function worstOf<T extends CommitState>({ apps }: CommitStatus, order: readonly T[]): T | undefined {
  const states = new Set(Object.values(apps).map(({ state }) => state));
  return order.find((state) => states.has(state));
}

function postSettled(channel: Channel, status: CommitStatus, now: number): void {
  status.wait = undefined;
  const worst = worstOf(status, ['childFailure', 'skipped']) ?? 'success';
  post(channel, status, worst === 'childFailure' ? 'failure' : worst, now);
}

type Posted = Exclude<CommitState, 'childFailure'>;

function post(channel: Channel, status: CommitStatus, state: Posted, now: number): void {
  const { message, sent } = status;
  // Whatever `events` says, a status that is pending must end, and a success must not outlast a rollback.
  const isCorrection = sent === 'pending' || (sent === 'success' && state === 'rollback');
  const types: Record<Posted, EventType[]> = {
    success: ['revision', ...(message.event === 'recovery' ? [message.event] : [])],
    pending: ['pending'],
    skipped: [],
    failure: ['failure'],
    rollback: ['rollback', 'failure'],
  };
  if (state === sent || !(isCorrection || types[state].some((type) => wants(channel.entries, type)))) return;
  status.sent = state;
  const failed = state === 'failure' || state === 'rollback';
  // The status names a child only if that child's last event is the cause of the state.
  const isCause = failed ? message.failed : state === 'pending' && message.waitsFor !== undefined;
  channel.waiting.push({
    ...message,
    ...(!isCause && { app: message.parent ?? message.app, parent: undefined }),
    id: randomUUID(),
    time: new Date(now).toISOString(),
    failed,
    reason: failed && !message.failed ? 'Unhealthy' : message.reason,
    restored: failed ? message.restored : undefined,
    waitsFor: state === 'pending' ? (message.waitsFor ?? 'other Apps') : undefined,
    skipped: state === 'skipped' || undefined,
  });
}
