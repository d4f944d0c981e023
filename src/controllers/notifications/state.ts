// An App's outbox, as it is stored: what its receivers have been told, and what waits to be sent.
import { z } from 'zod';
import { EVENT_TYPES, notifications } from '../../api/spec/notifications.ts';
import { message } from './message.ts';

/** The last result, rollback and pending changes of an App that made an event. */
const notified = z.object({
  failed: z.boolean(),
  revision: z.string().optional(),
  /** The digest of the last successful deploy. */
  digest: z.string().optional(),
  rollback: z.string().optional(),
  pending: z.array(z.string()).optional(),
});

/** All times are in milliseconds since 1970. */
const wait = z.object({
  openedAt: z.number(),
  joinedAt: z.number(),
  /** The revisions that the event replaced. An App that is still at one of them has yet to see the commit. */
  outdated: z.array(z.string()),
});

/** Messages of one event that will be sent as one. */
const group = wait.extend({
  event: z.enum(EVENT_TYPES),
  /** How long to wait after the last has joined, at least. */
  quietMs: z.number(),
  /** The first message's repository and commit. */
  repository: z.string().optional(),
  commit: z.string().optional(),
  /** By App. */
  messages: z.record(z.string(), message),
});

/** A parent's failure, which is sent only if no child's failure explains it. */
const deferred = z.object({
  message,
  children: z.array(z.string()),
  wasExplained: z.boolean(),
  /** Since when no child has explained it. */
  since: z.number().optional(),
});

/** `skipped`: the commit waited, and no longer does, although it was not deployed. */
const commitState = z.enum(['success', 'pending', 'skipped', 'childFailure', 'failure', 'rollback']);

const commitStatus = z.object({
  commit: z.string(),
  /** The Apps for which the commit has not succeeded. `change` is the id of what waits. */
  apps: z.record(z.string(), z.object({ state: commitState, change: z.string().optional() })),
  /** Commits that deploy the same as this one, so that their rollback undoes it too. */
  sameAs: z.array(z.string()),
  /** About the last event of one of the Apps. */
  message,
  sent: commitState.optional(),
  /** Set while the status waits for the other children. */
  wait: wait.optional(),
});

/** The entries of `notifications` that have one type and Secret, and so reach the same people. */
const channel = z.object({
  receiver: notifications.element,
  /** Empty once they are removed from the App. */
  entries: notifications,
  groups: z.array(group),
  deferred: z.record(z.string(), deferred),
  /** The alerts that have not been resolved, by App. */
  firing: z.record(z.string(), message),
  /** The newest first. */
  commits: z.array(commitStatus),
  /** In the order in which they are sent. */
  waiting: z.array(message),
});

export const outbox = z.object({
  version: z.literal(1),
  /** Since when an entry has had `children`. */
  childrenSince: z.number().optional(),
  /** The App itself and, with `children`, its descendants. */
  apps: z.record(z.string(), z.object({ uid: z.string().optional(), parent: z.string().optional(), notified })),
  channels: z.array(channel),
});

export type Notified = z.output<typeof notified>;
export type Wait = z.output<typeof wait>;
export type Group = z.output<typeof group>;
export type CommitState = z.output<typeof commitState>;
export type CommitStatus = z.output<typeof commitStatus>;
export type Channel = z.output<typeof channel>;
export type Outbox = z.output<typeof outbox>;
