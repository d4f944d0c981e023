// One status for each commit, which tells the worst of what it did to an App and its children.
import { appKey } from '../../api/app.ts';
import { isPendingPrune } from '../../api/removals.ts';
import { repositoryOf } from '../../api/repository-url.ts';
import { compose, coversChildren, type Family, type Sighting } from './channel.ts';
import type { AppEvent } from './events.ts';
import { afterWaitingFor, extend, PATIENT, QUIET_MS } from './groups.ts';
import type { Message } from './message.ts';
import type { Channel, CommitState, CommitStatus } from './state.ts';
import { repositoryUrlOf } from './version.ts';

const MAX_COMMITS = 20;
/** These are posted at once, the worst first. The others wait until the children have settled. */
const URGENT_STATES = ['rollback', 'failure', 'pending'] as const;

/** `outdated` has the revisions that the events replaced. */
export function noteCommits(channel: Channel, events: AppEvent[], sighting: Sighting, outdated: string[]): void {
  const { lineage, now } = sighting;
  const [app, owner = app] = [lineage[0], lineage.at(-1)];
  const repository = repositoryUrlOf(owner);
  // The parent's token must reach no host that a child names.
  if (app !== owner && !isSameRepository(repositoryUrlOf(app), repository)) return;
  const { namespace, name } = owner.metadata;
  for (const event of events) {
    for (const message of messagesFor(channel, event, sighting)) {
      const status = statusOf(channel, message.version?.commit?.id ?? '');
      const state = stateOf(event, message);
      const ofOwner = { ...message, app: { namespace, name }, parent: undefined, repository };
      if (!setState(status, appKey(app.metadata), state)) continue;
      const states = new Set(Object.values(status.apps));
      const worst = URGENT_STATES.find((one) => states.has(one));
      if (worst !== undefined) postUrgent(channel, status, worst, state, ofOwner);
      else {
        const wait = { openedAt: now, joinedAt: now, outdated };
        status.last = { ...(status.last ?? wait), message: ofOwner };
        extend(status.last, wait);
        if (!coversChildren(channel)) postLast(channel, status);
      }
    }
  }
}

/** Queues the statuses that no child is still on its way to, and returns when to look again. */
export function releaseCommits(channel: Channel, family: Family, now: number): number {
  const times = channel.commits.toReversed().map((status) => {
    const { last } = status;
    if (last === undefined) return Infinity;
    const quietAt = Math.min(last.joinedAt + QUIET_MS, last.openedAt + PATIENT.totalMs);
    // A pipeline may act on a success at once, so it waits for a slow child however long the gap is.
    const limits = { ...PATIENT, gapMs: PATIENT.totalMs };
    const dueAt = now < quietAt ? quietAt : afterWaitingFor(family.apps(), last, limits, QUIET_MS, now);
    if (dueAt <= now) postLast(channel, status);
    return dueAt > now ? dueAt : Infinity;
  });
  return Math.min(...times);
}

function isSameRepository(one: string | undefined, other: string | undefined): boolean {
  try {
    return one !== undefined && other !== undefined && repositoryOf(one) === repositoryOf(other);
  } catch {
    return false;
  }
}

function messagesFor({ entries }: Channel, event: AppEvent, sighting: Sighting): Message[] {
  const { hold, pending } = sighting.lineage[0].status ?? {};
  // No deploy would end the pending status of a commit whose removals wait.
  if (event.types.includes('pending') && isPendingPrune(pending)) return [];
  if (event.undone === undefined) return [compose(entries, event, sighting) ?? []].flat();
  const about = (revision: string | undefined): Message | undefined =>
    compose(entries, { ...event, revision, types: ['rollback', 'failure'] }, sighting);
  // A person who undoes only an image or a value leaves the commit deployed.
  const running = event.failed ? undefined : about(hold?.revision)?.version?.commit?.id;
  const messages = event.undone.flatMap((revision) => about(revision) ?? []);
  return messages.filter(({ version }) => version?.commit?.id !== running).map((one) => ({ ...one, failed: true }));
}

/** A parent sees the commit that fixes its children before they do, and is unhealthy on it until then. */
function stateOf({ undone, failed, becauseOf }: AppEvent, { event }: Message): CommitState {
  if (undone !== undefined) return 'rollback';
  if (failed) return becauseOf === undefined ? 'failure' : 'childFailure';
  return event === 'pending' ? 'pending' : 'success';
}

function statusOf(channel: Channel, commit: string): CommitStatus {
  const known = channel.commits.find((status) => status.commit === commit);
  if (known !== undefined) return known;
  const status = { commit, apps: {} };
  channel.commits.unshift(status);
  for (const oldest of channel.commits.splice(MAX_COMMITS)) postLast(channel, oldest);
  return status;
}

/** Only a successful deploy of the commit ends its failure. Returns whether the state was taken. */
function setState({ apps }: CommitStatus, key: string, state: CommitState): boolean {
  if (state === 'success') delete apps[key];
  else if (apps[key] === 'rollback' || (apps[key] === 'failure' && state === 'pending')) return false;
  else apps[key] = state;
  return true;
}

/** `state` is that of the App which `message` tells of. */
function postUrgent(
  channel: Channel,
  status: CommitStatus,
  worst: CommitState,
  state: CommitState,
  message: Message,
): void {
  status.last = undefined;
  if (worst === status.sent || (worst !== state && worst !== 'pending')) return;
  status.sent = worst;
  channel.waiting.push(worst === state ? message : { ...message, event: 'pending', waitsFor: 'other Apps' });
}

function postLast(channel: Channel, status: CommitStatus): void {
  const { last, apps, sent } = status;
  if (last === undefined) return;
  status.last = undefined;
  status.sent = Object.keys(apps).length > 0 ? 'failure' : 'success';
  if (status.sent === sent) return;
  const failure = { event: 'failure', failed: true, reason: 'Unhealthy' } as const;
  channel.waiting.push(
    status.sent === 'success' || last.message.failed ? last.message : { ...last.message, ...failure },
  );
}
