import { appKey } from '../../../api/app.ts';
import { accessAs, loginIn, parseHttpUrl } from '../../../fetch/net/access.ts';
import type { Message } from '../message.ts';
import { withoutMarkup } from '../text.ts';
import { factsOf, lineOf, titleOf } from '../wording.ts';
import { NOT_HERE_STATUSES, required, type Receiver } from './receiver.ts';

const REPEAT_MS = 2 * 60_000;
/** An alert that is not sent again ends after this long, which outlasts a restart of the agent. */
const LIFETIME_MS = 15 * 60_000;
const LOGIN_KEYS = ['username', 'password', 'token', 'bearerToken'];

/** One alert for each App, which fires for as long as the App fails. */
export const alertmanager: Receiver = {
  events: ['failure', 'rollback', 'recovery'],
  closingEvents: ['recovery'],
  takes: ({ event, failed }) => failed || event === 'recovery',
  repeatMs: REPEAT_MS,
  requests(message, { secret }, now) {
    const given = parseHttpUrl(required(secret, 'address'));
    const url = new URL(`${given.origin}${given.pathname.replace(/(\/api\/v2(\/alerts)?)?\/?$/, '')}/api/v2/alerts`);
    const login = LOGIN_KEYS.some((key) => secret.text(key)) ? secret.login() : loginIn(given);
    const access = {
      ...accessAs(new URL(url.origin), login, secret.ca()),
      clientCertificate: secret.clientCertificate(),
    };
    return [{ url, access, body: JSON.stringify([alertOf(message, now)]), hint }];
  },
};

function hint(status: number): string {
  return NOT_HERE_STATUSES.includes(status)
    ? "The address must be Alertmanager's own, with any sub-path, such as http://alertmanager.monitoring:9093."
    : 'Check the username and password, or the token.';
}

function alertOf(message: Message, now: Date): object {
  const { app, parent, cluster, time, failed, reason, version, command, links } = message;
  // A route's template puts the annotations into a chat or a mail as they are.
  const annotations = {
    summary: withoutMarkup(titleOf(message)),
    description: factsOf(message).map(lineOf).map(withoutMarkup).join('\n'),
    reason,
    command,
    commit_url: version?.commit?.url,
    runbook_url: links.find(({ label }) => /runbook/i.test(label))?.url,
    links: links.map(({ label, url }) => `${withoutMarkup(label)}: ${url}`).join('\n') || undefined,
  };
  return {
    // The labels are the alert's identity, so none of them may change between the failure and the recovery.
    labels: {
      alertname: 'TowlineAppFailed',
      severity: 'warning',
      cluster,
      app_namespace: app.namespace,
      app_name: app.name,
      parent: parent && appKey(parent),
    },
    annotations,
    startsAt: time,
    endsAt: new Date(now.getTime() + (failed ? LIFETIME_MS : 0)).toISOString(),
    generatorURL: links[0]?.url ?? version?.commit?.url,
  };
}
