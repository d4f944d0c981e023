// When the messages about several children become one, and how long that waits for the others.
import { appKey, type App } from '../../api/app.ts';
import type { EventType } from '../../api/spec/notifications.ts';
import { phaseConditionOf } from '../../api/status.ts';
import { joined, type Message } from './message.ts';
import type { Group, Wait } from './state.ts';

export const QUIET_MS = 3000;
/** Once several children have the same event, more are likely to follow although nothing shows that yet. */
const SPREADING_QUIET_MS = 10_000;
const RECHECK_MS = 1000;
/** While other children are busy, a group waits this long for the next, and this long in all. */
export const URGENT = { gapMs: 30_000, totalMs: 3 * 60_000 };
export const PATIENT = { gapMs: 2 * 60_000, totalMs: 10 * 60_000 };
const LIMITS: Record<EventType, typeof URGENT> = {
  failure: URGENT,
  rollback: URGENT,
  recovery: PATIENT,
  revision: PATIENT,
  pending: URGENT,
};

/** A message joins the last group of its event, unless that is about another commit or an App's order would change. */
export function addToGroups(groups: Group[], message: Message, wait: Wait & Pick<Group, 'quietMs'>): void {
  const { event, repository } = message;
  const [key, commit] = [appKey(message.app), message.version?.commit?.id];
  const last = groups.findLastIndex(({ messages }) => key in messages);
  const isOtherCommit = (group: Group): boolean =>
    group.repository === repository && group.commit !== undefined && commit !== undefined && group.commit !== commit;
  const group = groups.findLast((one, index) => index > last && one.event === event && !isOtherCommit(one));
  if (group === undefined)
    return void groups.push({ ...wait, event, repository, commit, messages: { [key]: message } });
  group.messages[key] = message;
  group.quietMs = Math.max(group.quietMs, wait.quietMs);
  extend(group, wait);
}

/** Takes an App's messages of one event back. */
export function withdraw(
  groups: Group[],
  key: string,
  event: EventType,
  isUntrue: (message: Message) => boolean = () => true,
): void {
  for (const { messages } of groups.filter((group) => group.event === event)) {
    if (messages[key] && isUntrue(messages[key])) delete messages[key];
  }
}

export function extend(wait: Wait, { joinedAt, outdated }: Wait): void {
  wait.joinedAt = joinedAt;
  // Children with repositories of their own would each add one.
  if (wait.outdated.length < 20) wait.outdated = [...new Set([...wait.outdated, ...outdated])];
}

/** When to look at a group again. `family` has the Apps that might join it. */
export function dueTimeOf(group: Group, family: () => readonly App[], now: number): number {
  const limits = LIMITS[group.event];
  const quietAt = Math.min(group.joinedAt + group.quietMs, group.openedAt + limits.totalMs);
  if (now < quietAt) return quietAt;
  const others = family().filter(({ metadata }) => !(appKey(metadata) in group.messages));
  // One of the others is the parent.
  const isSpreading = others.length > 1 && Object.keys(group.messages).length > 1;
  return afterWaitingFor(others, group, limits, isSpreading ? SPREADING_QUIET_MS : group.quietMs, now);
}

export function afterWaitingFor(
  others: readonly App[],
  { openedAt, joinedAt, outdated }: Wait,
  { gapMs, totalMs }: typeof URGENT,
  quietMs: number,
  now: number,
): number {
  const isAwaited = others.some((app) => isBusy(app, outdated));
  const dueAt = Math.min(joinedAt + (isAwaited ? gapMs : quietMs), openedAt + totalMs);
  return isAwaited ? Math.min(dueAt, now + RECHECK_MS) : dueAt;
}

/** Whether the App is on its way to a result: it deploys, or has yet to see the commit that replaced `outdated`. */
export function isBusy({ metadata, spec, status = {} }: App, outdated: readonly string[] = []): boolean {
  const { type = 'Reconciling', reason } = phaseConditionOf(status) ?? {};
  if (spec.paused || spec.canceled || status.pending || reason === 'AwaitingPromotion') return false;
  if (type === 'Reconciling' || status.observedGeneration !== metadata.generation) return true;
  if (status.hold !== undefined || spec.promotion?.from !== undefined) return false;
  return status.attemptedRevision?.split(',').some((part) => outdated.includes(part)) ?? false;
}

/** Removes the groups that are due, and the earlier ones that tell of the same Apps. */
export function takeDue(groups: Group[], isDue: (group: Group) => boolean): Group[] {
  const taken: Group[] = [];
  for (const group of groups.toReversed()) {
    const precedes = (later: Group): boolean => Object.keys(later.messages).some((key) => key in group.messages);
    if (isDue(group) || taken.some(precedes)) taken.unshift(...groups.splice(groups.indexOf(group), 1));
  }
  // Two groups of one event were apart only for a message between them, which may have been sent since.
  const merged: Group[] = [];
  for (const group of taken) for (const message of Object.values(group.messages)) addToGroups(merged, message, group);
  return merged;
}

/** What the parent itself fails with or waits for would be lost among its children, and so stays a message apart. */
export function messagesOf(group: Group): Message[] {
  const all = Object.values(group.messages);
  const [own, children] = [all.filter(({ parent }) => !parent), all.filter(({ parent }) => parent)];
  const isGoodNews = group.event === 'revision' || group.event === 'recovery';
  const parts = isGoodNews ? [[...children, ...own]] : [own, children];
  return parts.filter((part) => part.length > 0).map((part) => part.reduce(joined));
}
