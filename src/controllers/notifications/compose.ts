import { randomUUID } from 'node:crypto';
import type { App } from '../../api/app.ts';
import type { EventType, Notification } from '../../api/spec/notifications.ts';
import { withoutLog } from '../../api/wording.ts';
import type { Message } from './message.ts';
import { RECEIVERS } from './receivers/receivers.ts';

/** What has happened to an App. The details of `pending` and `rollback` are read from its status. */
export interface Occurrence {
  /** The most important first. A receiver gets the first that it wants. */
  types: readonly EventType[];
  failed: boolean;
  revision: string | undefined;
  reason: string;
  message: string;
  /** A new commit left the App as it was. */
  unchanged: boolean;
}

export interface Origin {
  /** The name of the agent's cluster. */
  cluster: string;
  time: Date;
  /** The App that has the entry, if that is an ancestor. */
  parent?: App;
}

/** The message that an entry of `notifications` gets, if any. */
export function messageFor(entry: Notification, app: App, what: Occurrence, origin: Origin): Message | undefined {
  const { events, closingEvents = [], takes } = RECEIVERS[entry.type];
  const isWanted = (type: EventType): boolean =>
    events.includes(type) && (closingEvents.includes(type) || (entry.events?.includes(type) ?? true));
  const messages = what.types.filter(isWanted).map((type) => messageOf(app, type, what, origin));
  return messages.find((message) => takes(message, what.unchanged));
}

export function messageOf(app: App, event: EventType, what: Occurrence, { cluster, time, parent }: Origin): Message {
  const { failed, revision, reason } = what;
  const nameOf = ({ metadata: { namespace, name } }: App): Message['app'] => ({ namespace, name });
  const index = app.spec.fetch.findIndex(({ git }) => git !== undefined);
  const id = revision?.split(',')[index];
  const isToBlame = revision !== undefined && !/^(fetch|access|teardown):/.test(what.message);
  return {
    id: randomUUID(),
    time: time.toISOString(),
    event,
    app: nameOf(app),
    parent: parent && nameOf(parent),
    cluster,
    failed,
    revision,
    reason,
    text: withoutLog(what.message),
    version: isToBlame ? { revision, commit: id === undefined ? undefined : { id }, others: [] } : undefined,
    repository: app.spec.fetch[index]?.git?.url,
    links: [],
  };
}
