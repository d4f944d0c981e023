import { createHmac } from 'node:crypto';
import { appKey, type App } from '../../api/app.ts';
import { clip } from '../../api/clip.ts';
import type { EventType, Notification } from '../../api/spec/notifications.ts';
import type { AppEvent } from './events.ts';

const MAX_DESCRIPTION_LENGTH = 140;

/** One event for one receiver. */
export interface Delivery {
  /** Stays the same across retries. */
  id: string;
  app: App;
  eventType: EventType;
  event: AppEvent;
  time: Date;
}

/** Reads a key of the receiver's Secret. Throws if it is missing and has no fallback. */
export type ReadKey = (name: 'address' | 'token', fallback?: string) => string;

interface PostRequest {
  url: string;
  headers?: Record<string, string>;
  body: string;
}

/** The type to send an event as, if the receiver wants it. Only commit statuses cover commits that change nothing. */
export function eventTypeFor({ type, events }: Notification, app: App, event: AppEvent): EventType | undefined {
  const isCommitStatus = type === 'github' || type === 'gitlab';
  // A failure to fetch, to get access or to tear down is not the commit's fault.
  if (isCommitStatus && (commitOf(app, event) === undefined || /^(fetch|access|teardown):/.test(event.message)))
    return undefined;
  const types = event.types.filter((eventType) => isCommitStatus || eventType !== 'revision' || !event.unchanged);
  return types.find((eventType) => events?.includes(eventType) ?? true);
}

export const REQUESTS: Record<Notification['type'], (delivery: Delivery, key: ReadKey, now: Date) => PostRequest> = {
  webhook({ id, app, eventType, event, time }, key, now) {
    const { namespace, name } = app.metadata;
    const { revision, reason, message } = event;
    const data = { app: { namespace, name }, revision, reason, message };
    const body = JSON.stringify({ type: `app.${eventType}`, timestamp: time.toISOString(), data });
    const timestamp = String(Math.floor(now.getTime() / 1000));
    const signature = signatureOf(key('token'), `${id}.${timestamp}.${body}`);
    const headers = { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': signature };
    return { url: key('address'), headers, body };
  },
  slack({ app, eventType, event }, key) {
    const verb = { failure: 'failed', recovery: 'recovered', revision: 'has a new revision' }[eventType];
    const text = `${appKey(app.metadata)} ${verb}: ${event.message}`;
    const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
    return { url: key('address'), body: JSON.stringify({ text: escaped, mrkdwn: false, unfurl_links: false }) };
  },
  github(delivery, key) {
    const { origin, path, commit, label, description } = commitStatusOf(delivery);
    const api = key('address', origin === 'https://github.com' ? 'https://api.github.com' : `${origin}/api/v3`);
    return {
      url: `${api.replace(/\/+$/, '')}/repos/${path.split('/').map(encodeURIComponent).join('/')}/statuses/${commit}`,
      headers: {
        authorization: `Bearer ${key('token')}`,
        accept: 'application/vnd.github+json',
        'x-github-api-version': '2022-11-28',
      },
      body: JSON.stringify({ state: delivery.event.failed ? 'failure' : 'success', context: label, description }),
    };
  },
  gitlab(delivery, key) {
    const { origin, path, commit, label, description } = commitStatusOf(delivery);
    const api = key('address', `${origin}/api/v4`);
    return {
      url: `${api.replace(/\/+$/, '')}/projects/${encodeURIComponent(path)}/statuses/${commit}`,
      headers: { 'private-token': key('token') },
      body: JSON.stringify({ state: delivery.event.failed ? 'failed' : 'success', name: label, description }),
    };
  },
};

/** A Standard Webhooks signature. A token that starts with `whsec_` is base64. */
export function signatureOf(token: string, content: string): string {
  const key = token.startsWith('whsec_') ? Buffer.from(token.slice('whsec_'.length), 'base64') : token;
  return `v1,${createHmac('sha256', key).update(content).digest('base64')}`;
}

/** The commit of the first git source. */
function commitOf({ spec }: App, { revision }: AppEvent): string | undefined {
  const commit = revision?.split(',')[spec.fetch.findIndex(({ git }) => git !== undefined)];
  return commit !== undefined && /^[0-9a-f]{40}$/.test(commit) ? commit : undefined;
}

/** Anyone who can read the repository sees a commit status, so it has the reason but not the message. */
function commitStatusOf(delivery: Delivery): Record<'origin' | 'path' | 'commit' | 'label' | 'description', string> {
  const { app, event } = delivery;
  const given = app.spec.fetch.find(({ git }) => git !== undefined)?.git?.url.trim() ?? '';
  const url = new URL(given.includes('://') ? given : `ssh://${given.replace(/:\/?/, '/')}`);
  return {
    origin: url.protocol.startsWith('http') ? url.origin : `https://${url.hostname}`,
    path: decodeURIComponent(url.pathname).replace(/^\/+|(\.git)?\/*$/g, ''),
    commit: commitOf(app, event) ?? '',
    label: clip(`towline/${appKey(app.metadata)}`, 255),
    description: clip(event.failed ? `Failed: ${event.reason}` : 'Deployed', MAX_DESCRIPTION_LENGTH),
  };
}
