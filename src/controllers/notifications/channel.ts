// What one receiver is sent for an App's events: messages, or alerts that last as long as a failure.
import { randomUUID } from 'node:crypto';
import { appKey, type App } from '../../api/app.ts';
import type { EventType, Notification } from '../../api/spec/notifications.ts';
import type { Lineage } from './children.ts';
import { messageFor } from './compose.ts';
import { failureOf, hasStoppedWaiting, type AppEvent } from './events.ts';
import { addToGroups, dueTimeOf, isBusy, messagesOf, QUIET_MS, takeDue, URGENT, withdraw } from './groups.ts';
import type { Message } from './message.ts';
import { RECEIVERS } from './receivers/receivers.ts';
import type { Channel, Group } from './state.ts';

/** How long a failure waits for `rollbackOnFailure`, so that one message tells of both. */
export const ROLLBACK_WAIT_MS = 5000;

/** An App as it was seen at one moment. */
export interface AppSnapshot {
  /** The App, and then its ancestors up to the one that has the outbox. */
  lineage: Lineage;
  now: number;
  cluster: string;
  hasApp(key: string): boolean;
}

/** The Apps that an outbox covers. */
export interface Family {
  apps(): readonly App[];
  get(key: string): App | undefined;
  /** Whether the App's last event was a failure. */
  hasFailed(key: string): boolean;
}

export function isSameReceiver(one: Notification, other: Notification): boolean {
  return one.type === other.type && one.secretRef.name === other.secretRef.name;
}

export function coversChildren({ entries }: Pick<Channel, 'entries'>): boolean {
  return entries.some(({ children }) => children);
}

export function wants(entries: readonly Notification[], type: EventType): boolean {
  return entries.some(({ events }) => events?.includes(type) ?? true);
}

export function compose(entries: readonly Notification[], event: AppEvent, snapshot: AppSnapshot): Message | undefined {
  const { lineage, now, cluster } = snapshot;
  const parent = lineage.slice(1).at(-1);
  const origin = { cluster, time: new Date(now), parent };
  const messages = entries.flatMap((entry) =>
    parent && !entry.children ? [] : (messageFor(entry, lineage[0], event, origin) ?? []),
  );
  return event.types.flatMap((type) => messages.filter((message) => message.event === type))[0];
}

/** The keys of the child Apps, if a failure only passes on their health. */
export function blamedChildren({ becauseOf }: AppEvent, snapshot: AppSnapshot): string[] | undefined {
  return becauseOf?.every((key) => snapshot.hasApp(key)) ? becauseOf : undefined;
}

/** `outdated` has the revisions that the events replaced. */
export function noteEvents(channel: Channel, events: AppEvent[], snapshot: AppSnapshot, outdated: string[]): void {
  const key = appKey(snapshot.lineage[0].metadata);
  if (hasStoppedWaiting(snapshot.lineage[0])) withdraw(channel.groups, key, 'pending');
  for (const event of events) noteEvent(channel, replaceUnsent(channel, key, event), snapshot, outdated);
  const deferred = channel.deferred[key];
  // An alert tells of a state, so it also fires for an App that failed before the entry was added.
  const isMissing = takesAlerts(channel) && !(key in channel.firing);
  const failure = deferred || isMissing ? failureOf(snapshot.lineage[0]) : undefined;
  if (failure !== undefined) noteEvent(channel, failure, snapshot, outdated);
}

/** While a message waits for those of other children, a later event of its App can make it untrue. */
function replaceUnsent({ groups }: Channel, key: string, event: AppEvent): AppEvent {
  const { types, undone, unchanged } = event;
  if (types.includes('pending')) withdraw(groups, key, 'pending');
  if (undone !== undefined) withdraw(groups, key, 'revision', ({ revision = '' }) => undone.includes(revision));
  const lastGroup = groups.findLast(({ messages }) => key in messages);
  if (types[0] !== 'revision' || unchanged || lastGroup?.event !== 'recovery') return event;
  delete lastGroup.messages[key];
  return { ...event, types: ['recovery', ...types] };
}

function noteEvent(channel: Channel, event: AppEvent, snapshot: AppSnapshot, outdated: string[]): void {
  const { entries } = channel;
  const key = appKey(snapshot.lineage[0].metadata);
  const deferred = channel.deferred[key];
  const isKnown = (type: EventType): boolean =>
    (type === 'recovery' && (deferred?.wasExplained ?? false)) ||
    (type === 'revision' && (event.followsRollback ?? false) && wants(entries, 'rollback'));
  const news = { ...event, types: event.types.filter((type) => !isKnown(type)) };
  const isLeftToChild = !(key in channel.firing) && isSentByOwnEntry(channel, news, snapshot);
  const message = isLeftToChild ? undefined : compose(entries, news, snapshot);
  const forChildren = entries.filter(({ children }) => children);
  const children = blamedChildren(event, snapshot);
  if (message && children && wants(forChildren, 'failure') && !(key in channel.firing)) {
    channel.deferred[key] = { wasExplained: false, ...deferred, message, children };
    return;
  }
  if (deferred && !event.types.includes('pending')) {
    delete channel.deferred[key];
    if (!deferred.wasExplained && !event.failed) add(channel, deferred.message, snapshot.now);
  }
  if (message === undefined) return;
  // A program that follows `failure` needs that event, although a person would read the same in the rollback.
  const getsBoth = channel.receiver.type === 'webhook' && wants(entries, 'failure') && wants(entries, 'rollback');
  const failures = event.undone && event.failed ? unsentFailuresWith(channel, key) : undefined;
  if (failures && !getsBoth) delete failures.messages[key];
  const mayRollBack = !getsBoth && event.types[0] === 'failure' && rollsBack(snapshot.lineage[0]);
  add(channel, message, snapshot.now, failures?.outdated ?? outdated, mayRollBack ? ROLLBACK_WAIT_MS : 0);
}

/** Whether the App, or an ancestor below the one that has this channel, names the same receiver for the event. */
function isSentByOwnEntry({ receiver }: Channel, event: AppEvent, snapshot: AppSnapshot): boolean {
  const [app, ...ancestors] = snapshot.lineage;
  return snapshot.lineage.slice(0, -1).some(({ metadata, spec }, depth) => {
    if (metadata.namespace !== ancestors.at(-1)?.metadata.namespace) return false;
    const entries = spec.notifications?.filter((entry) => isSameReceiver(entry, receiver)) ?? [];
    return compose(entries, event, { ...snapshot, lineage: [app, ...ancestors.slice(0, depth)] }) !== undefined;
  });
}

function rollsBack({ spec, status }: App): boolean {
  const [last] = status?.history ?? [];
  const isFailedDeploy = last?.result === 'Failed' && last.number !== undefined && last.rollbackTo === undefined;
  return isFailedDeploy && (spec.deploy?.some(({ apply }) => apply?.rollbackOnFailure) ?? false);
}

function unsentFailuresWith({ groups }: Channel, key: string): Group | undefined {
  const group = groups.findLast(({ messages }) => key in messages);
  return group?.event === 'failure' && !group.messages[key]?.restored ? group : undefined;
}

function add(channel: Channel, message: Message, now: number, outdated: string[] = [], waitMs = 0): void {
  if (!takesAlerts(channel)) {
    const quietMs = Math.max(waitMs, coversChildren(channel) ? QUIET_MS : 0);
    return addToGroups(channel.groups, message, { openedAt: now, joinedAt: now, outdated, quietMs });
  }
  const key = appKey(message.app);
  if (!message.failed && !(key in channel.firing)) return;
  if (message.failed) channel.firing[key] = message;
  else delete channel.firing[key];
  channel.waiting.push(message);
}

function takesAlerts({ receiver }: Channel): boolean {
  return RECEIVERS[receiver.type].repeatMs !== undefined;
}

/** For an App that is deleted or no longer covered. Its alert is resolved. */
export function forgetApp(channel: Channel, key: string, now: number): void {
  const deferred = channel.deferred[key];
  delete channel.deferred[key];
  if (deferred && !deferred.wasExplained) add(channel, deferred.message, now);
  const alert = channel.firing[key];
  const end = { id: randomUUID(), time: new Date(now).toISOString(), event: 'recovery', failed: false } as const;
  if (alert !== undefined) add(channel, { ...alert, ...end }, now);
}

/** Notes which failures of parents a failing child explains. */
export function explainFailures({ deferred }: Channel, family: Pick<Family, 'hasFailed'>, now: number): void {
  for (const failure of Object.values(deferred)) {
    const isExplained = failure.children.some((key) => family.hasFailed(key));
    failure.wasExplained ||= isExplained;
    failure.since = isExplained ? undefined : (failure.since ?? now);
  }
}

/** Queues the messages that are due, and returns when to look again. */
export function releaseMessages(channel: Channel, family: Family, now: number): number {
  const times = Object.entries(channel.deferred).map(([key, { message, children, wasExplained, since }]) => {
    const app = family.get(key);
    if (since === undefined || (wasExplained && !(app && failureOf(app)))) return Infinity;
    // A parent's timeout starts before those of its children, and a parent recovers after them.
    const isEarly = wasExplained || children.flatMap((child) => family.get(child) ?? []).some((one) => isBusy(one));
    const dueAt = since + (isEarly ? URGENT.totalMs : QUIET_MS);
    if (now < dueAt) return dueAt;
    delete channel.deferred[key];
    add(channel, message, since);
    return Infinity;
  });
  channel.groups = channel.groups.filter(({ messages }) => Object.keys(messages).length > 0);
  const candidates = (): readonly App[] => (coversChildren(channel) ? family.apps() : []);
  const due = takeDue(channel.groups, (group) => {
    const dueAt = dueTimeOf(group, candidates, now);
    if (dueAt > now) times.push(dueAt);
    return dueAt <= now;
  });
  channel.waiting.push(...due.flatMap(messagesOf));
  return Math.min(...times);
}
