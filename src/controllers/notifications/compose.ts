// Makes a message of an App and of what has happened to it.
import { randomUUID } from 'node:crypto';
import type { App } from '../../api/app.ts';
import type { Cause } from '../../api/cause.ts';
import { describeCauses } from '../../api/cause-wording.ts';
import { readableRecordOf } from '../../api/record.ts';
import { isPendingPrune } from '../../api/removals.ts';
import type { EventType, Notification } from '../../api/spec/notifications.ts';
import { AWAITED, type Hold, type Pending } from '../../api/status.ts';
import { withoutLog } from '../../api/wording.ts';
import { withoutCredentials } from '../../apply/redact/credentials.ts';
import { suggestFor } from '../../host/suggest.ts';
import { MAX_LINKS, MAX_URL_LENGTH, type Message } from './message.ts';
import { RECEIVERS } from './receivers/receivers.ts';
import { plainLine, plainText } from './text.ts';
import { repositoryUrlOf, versionOf } from './version.ts';

const MAX_TEXT_LENGTH = 2000;
const MAX_TRIGGER_LENGTH = 400;
const MAX_LABEL_LENGTH = 63;

/** What has happened to an App. The details of `pending` and `rollback` are read from its status. */
export interface EventFacts {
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
export function messageFor(entry: Notification, app: App, what: EventFacts, origin: Origin): Message | undefined {
  const { events, closingEvents = [], takes } = RECEIVERS[entry.type];
  const isWanted = (type: EventType): boolean =>
    events.includes(type) && (closingEvents.includes(type) || (entry.events?.includes(type) ?? true));
  const messages = what.types.filter(isWanted).map((type) => messageOf(app, type, what, origin));
  return messages.find((message) => takes(message, what.unchanged));
}

export function messageOf(app: App, event: EventType, what: EventFacts, { cluster, time, parent }: Origin): Message {
  const nameOf = ({ metadata: { namespace, name } }: App): Message['app'] => ({ namespace, name });
  const { pending, hold } = app.status ?? {};
  const common: Message = {
    id: randomUUID(),
    time: time.toISOString(),
    event,
    app: nameOf(app),
    parent: parent && nameOf(parent),
    cluster,
    target: targetOf(app),
    failed: what.failed,
    revision: what.revision,
    reason: what.reason,
    // A container's log stays in the cluster.
    text: plainText(withoutLog(what.message), MAX_TEXT_LENGTH),
    repository: repositoryUrlOf(app),
    command: what.failed ? suggestFor(app, 'status') : undefined,
    links: linksOf(parent ? [app, parent] : [app]),
  };
  if (event === 'pending' && pending) return { ...common, ...pendingDetails(app, pending) };
  if (what.types.includes('rollback') && hold)
    return { ...common, ...rollbackDetails(app, hold, what.revision ?? hold.heldBack) };
  return { ...common, ...resultDetails(app, what) };
}

/** A failure to fetch, to get access or to tear down is not. */
export function isRevisionsFault(failure: string): boolean {
  return !/^(fetch|access|teardown):/.test(failure);
}

function resultDetails(app: App, { revision, message, failed, unchanged }: EventFacts): Partial<Message> {
  if (revision === undefined || (failed && !isRevisionsFault(message))) return {};
  const [last] = app.status?.history ?? [];
  const entry = last?.revision === revision ? last : undefined;
  // A workload that fails or recovers long after its deploy does not do so for that deploy's cause.
  const isDeployResult = entry?.result === (failed ? 'Failed' : 'Succeeded') && !unchanged;
  return {
    version: versionOf(app, revision, entry?.images),
    trigger: isDeployResult ? triggerOf(entry.causes, revision) : undefined,
  };
}

function rollbackDetails(app: App, hold: Hold, undone: string): Partial<Message> {
  const { history = [] } = app.status ?? {};
  const restored = history.find(({ number }) => number === hold.number || number === hold.rollbackTo);
  // The history lists the rollback only once it has ended.
  const { causes } =
    [...history, ...(readableRecordOf(app)?.deploys ?? [])].find(({ number }) => number === hold.number) ?? {};
  return {
    version: versionOf(app, undone, hold.images),
    restored: versionOf(app, hold.revision, restored?.images),
    trigger: triggerOf(causes ?? [{ kind: hold.reason }], undone),
    command: suggestFor(app, 'status'),
  };
}

function pendingDetails(app: App, pending: Pending): Partial<Message> {
  const { id, reason, revision, images, summary, nextWindow } = pending;
  const closed = reason === 'OutsideWindow' ? '. No window opens within a year' : '';
  const version = versionOf(app, revision, images);
  const isDeployed = version.commit !== undefined && app.status?.appliedRevision?.includes(version.commit.id);
  return {
    failed: false,
    reason,
    text: plainText(summary + (nextWindow ? `. The next window opens at ${nextWindow}` : closed), MAX_TEXT_LENGTH),
    version,
    trigger: triggerOf(pending.causes, revision),
    waitsFor: isPendingPrune(pending) ? 'approval of removals' : AWAITED[reason],
    // The id stops a command that is pasted later from approving a newer change that nobody has reviewed.
    command: reason === 'AwaitingApproval' ? suggestFor(app, 'approve', id) : suggestFor(app, 'sync', '--force'),
    // When only values, an image or removals wait, the commit is deployed, and its status stays.
    ...(isDeployed && { repository: undefined }),
  };
}

function triggerOf(causes: readonly Cause[] | undefined, shown: string): string | undefined {
  return plainLine(describeCauses(causes, shown), MAX_TRIGGER_LENGTH) || undefined;
}

/** The cloud's name for the cluster, or else that of its kubeconfig's Secret, or else its server. */
function targetOf(app: App): string | undefined {
  if (app.spec.cluster === undefined) return undefined;
  const { name, kubeconfigSecretRef: secret } = app.spec.cluster;
  const known = name?.split('/').at(-1) ?? secret.name.replace(/[-.]?kubeconfig[-.]?/, '');
  return plainLine(known || (URL.parse(readableRecordOf(app)?.target ?? '')?.host ?? secret.name), MAX_LABEL_LENGTH);
}

/** Only web addresses, and none that holds a credential. */
function linksOf(apps: readonly App[]): Message['links'] {
  const links = new Map<string, string>();
  for (const { description = '', url = '' } of apps.flatMap(({ spec }) => spec.descriptor?.links ?? [])) {
    const { href = '', host = '' } = URL.parse(url) ?? {};
    const isFit = /^https?:/.test(href) && href.length <= MAX_URL_LENGTH && withoutCredentials(href) === href;
    if (isFit && !links.has(href)) links.set(href, plainLine(description, MAX_LABEL_LENGTH) || host);
  }
  return [...links].slice(0, MAX_LINKS).map(([url, label]) => ({ label, url }));
}
