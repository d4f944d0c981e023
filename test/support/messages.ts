import type { App } from '../../src/api/app.ts';
import type { AppStatus, HistoryEntry } from '../../src/api/status.ts';
import { messageOf, type EventFacts, type Origin } from '../../src/controllers/notifications/compose.ts';
import type { Message } from '../../src/controllers/notifications/message.ts';

export const GOOD = '1'.repeat(40);
export const BAD = 'b'.repeat(40);
export const ORIGIN: Origin = { cluster: 'prod', time: new Date('2026-03-01T03:00:00Z') };

/** What git and the cluster supply. */
export interface Texts {
  subject: string;
  author: string;
  error: string;
  label: string;
}

const TEXTS: Texts = {
  subject: 'Raise the limit',
  author: 'Ann',
  error: 'health: Deployment/web: its pod keeps crashing',
  label: 'Runbook',
};

export function shop(spec: Partial<App['spec']> = {}, status: AppStatus = {}): App {
  return {
    apiVersion: 'towline.dev/v1alpha1',
    kind: 'App',
    metadata: { namespace: 'team', name: 'shop' },
    spec: { fetch: [{ git: { url: 'https://github.com/team/shop.git' } }], ...spec },
    status,
  };
}

export const SITUATIONS = ['revision', 'failure', 'recovery', 'pending', 'rollback', 'rollbackByHand'] as const;
export type Situation = (typeof SITUATIONS)[number];

/** An App that has deployed GOOD, and to which something happens with BAD. */
export function situation(name: Situation, texts: Partial<Texts> = {}, spec?: Partial<App['spec']>): [App, EventFacts] {
  const { subject, author, error, label } = { ...TEXTS, ...texts };
  const commit = { subject, author };
  const entry = { generation: 1, time: '', result: 'Succeeded' } as const;
  const good: HistoryEntry = { ...entry, number: 1, revision: GOOD, commit: { subject: 'Add a cart', author: 'Bo' } };
  const causes = [
    { kind: 'Commit', revision: BAD, commit },
    { kind: 'Approval', user: author },
  ] satisfies HistoryEntry['causes'];
  const deployed: HistoryEntry = { ...entry, number: 2, revision: BAD, commit, causes };
  const failed: HistoryEntry = { ...deployed, result: 'Failed' };
  const hold = { number: 3, rollbackTo: 1, revision: GOOD, heldBack: BAD, since: '' };
  const byHand: HistoryEntry = { ...good, number: 3, causes: [{ kind: 'Rollback', revision: BAD, user: author }] };
  const pending = { id: 'f00d', revision: BAD, commit, summary: '1 changed', changes: [] };
  const success = { failed: false, revision: BAD, reason: 'Deployed', message: `deployed ${BAD}`, unchanged: false };
  const failure = { ...success, failed: true, reason: 'Unhealthy', message: error };
  const all: Record<Situation, [AppStatus, EventFacts]> = {
    revision: [{ history: [deployed, good] }, { ...success, types: ['revision'] }],
    failure: [{ history: [failed, good] }, { ...failure, types: ['failure'] }],
    recovery: [{ history: [deployed, failed, good] }, { ...success, types: ['recovery'] }],
    pending: [
      {
        history: [good],
        appliedRevision: GOOD,
        pending: {
          ...pending,
          reason: 'AwaitingApproval',
          causes: [{ kind: 'Commit' }, { kind: 'Secret', name: 'db' }],
        },
      },
      { ...success, types: ['pending'] },
    ],
    rollback: [
      { history: [failed, good], hold: { ...hold, reason: 'RollbackOnFailure' } },
      { ...failure, types: ['rollback', 'failure'] },
    ],
    rollbackByHand: [
      { history: [byHand, deployed, good], hold: { ...hold, reason: 'Rollback' } },
      { ...success, reason: 'Rollback', types: ['rollback'] },
    ],
  };
  const links = [{ description: label, url: 'https://wiki.example.com/shop' }];
  return [shop({ descriptor: { links }, ...spec }, all[name][0]), all[name][1]];
}

export function messageIn([app, what]: [App, EventFacts], origin: Partial<Origin> = {}): Message {
  return messageOf(app, what.types[0] ?? 'failure', what, { ...ORIGIN, ...origin });
}
