// What an outbox makes of the Apps that it sees. These functions change only the outbox that they are given.
import { appKey, type App } from '../../api/app.ts';
import { isForge } from '../../fetch/git/repository-api.ts';
import {
  coversChildren,
  explainFailures,
  forgetApp,
  isSameReceiver,
  noteEvents,
  releaseMessages,
  type AppSnapshot,
} from './channel.ts';
import { forgetCommits, noteCommits, releaseCommits } from './commits.ts';
import { baselineOf, eventsOf } from './events.ts';
import type { Channel, Outbox } from './state.ts';

export function emptyOutbox(): Outbox {
  return { version: 1, apps: {}, channels: [] };
}

export function countWaiting({ channels }: Outbox): number {
  return channels.reduce((sum, { waiting }) => sum + waiting.length, 0);
}

export function hasChildren({ channels }: Outbox): boolean {
  return channels.some(coversChildren);
}

/** Follows the `notifications` of the App with this key, or its deletion. What waits for a removed entry is still sent. */
export function configure(outbox: Outbox, key: string, app: App | undefined, now: number): void {
  const known = outbox.apps[key];
  if (app !== undefined && known !== undefined && known.uid !== app.metadata.uid)
    configure(outbox, key, undefined, now);
  const hadChildren = hasChildren(outbox);
  const entries = app?.spec.notifications ?? [];
  for (const receiver of entries) {
    if (outbox.channels.some((channel) => isSameReceiver(channel.receiver, receiver))) continue;
    outbox.channels.push({ receiver, entries, groups: [], deferred: {}, firing: {}, commits: [], waiting: [] });
  }
  for (const channel of outbox.channels) {
    channel.entries = entries.filter((entry) => isSameReceiver(entry, channel.receiver));
    if (coversChildren(channel)) continue;
    for (const other of Object.keys(outbox.apps)) {
      if (other !== key || channel.entries.length === 0) forgetIn(channel, other, now);
    }
  }
  outbox.childrenSince = hasChildren(outbox) ? (outbox.childrenSince ?? now) : undefined;
  if (entries.length === 0) outbox.apps = {};
  else if (hadChildren && !hasChildren(outbox)) outbox.apps = known ? { [key]: known } : {};
}

/**
 * Notes the events in an App's status. If the outbox does not know the App, what `earlier` shows is no news.
 * Returns whether there was an event that matters to a receiver.
 */
export function observe(outbox: Outbox, snapshot: AppSnapshot, earlier: App | undefined): boolean {
  const { lineage, now } = snapshot;
  const [app, parent] = lineage;
  const key = appKey(app.metadata);
  if (key in outbox.apps && outbox.apps[key]?.uid !== app.metadata.uid) forget(outbox, key, now);
  const known = outbox.apps[key]?.notified;
  const before = known ?? (earlier ? baselineOf(earlier) : { failed: false });
  const { notified, events } = eventsOf(before, app, now);
  outbox.apps[key] = { uid: app.metadata.uid, parent: parent && appKey(parent.metadata), notified };

  const newest = new Set(events.flatMap(({ revision }) => revision?.split(',') ?? []));
  const outdated = before.revision?.split(',').filter((part) => !newest.has(part)) ?? [];
  for (const channel of outbox.channels) {
    (takesCommits(channel) ? noteCommits : noteEvents)(channel, events, snapshot, outdated);
    explainFailures(channel, { hasFailed: (other) => hasFailed(outbox, other) }, now);
  }
  // A commit to a monorepo leaves most Apps as they are, and must not rewrite the outbox of each.
  const isNews = events.some(({ types, unchanged }) => !unchanged || types.includes('recovery'));
  const isPosted = events.length > 0 && outbox.channels.some(takesCommits);
  return isNews || isPosted;
}

/** For a child that is gone, or is a child no longer. */
export function forget(outbox: Outbox, key: string, now: number): void {
  delete outbox.apps[key];
  for (const channel of outbox.channels) {
    forgetIn(channel, key, now);
    explainFailures(channel, { hasFailed: (other) => hasFailed(outbox, other) }, now);
  }
}

/** Queues what is due, and returns when to call it again. */
export function release(outbox: Outbox, findApp: (key: string) => App | undefined, now: number): number {
  const family = {
    apps: () => Object.keys(outbox.apps).flatMap((key) => findApp(key) ?? []),
    get: (key: string) => (key in outbox.apps ? findApp(key) : undefined),
    hasFailed: (key: string) => hasFailed(outbox, key),
  };
  const times = outbox.channels.map((one) => (takesCommits(one) ? releaseCommits : releaseMessages)(one, family, now));
  outbox.channels = outbox.channels.filter(
    ({ entries, waiting }, index) => entries.length > 0 || waiting.length > 0 || times[index] !== Infinity,
  );
  return Math.min(...times);
}

function forgetIn(channel: Channel, key: string, now: number): void {
  (takesCommits(channel) ? forgetCommits : forgetApp)(channel, key, now);
}

function hasFailed({ apps }: Outbox, key: string): boolean {
  return apps[key]?.notified.failed ?? false;
}

function takesCommits({ receiver }: Channel): boolean {
  return isForge(receiver.type);
}
