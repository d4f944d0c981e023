import { z } from 'zod';
import { localRef } from './fields.ts';

export const EVENT_TYPES = ['failure', 'recovery', 'revision', 'pending', 'rollback'] as const;

const notification = z.strictObject({
  type: z
    .enum(['webhook', 'slack', 'teams', 'alertmanager', 'github', 'gitlab', 'gitea'])
    .describe('A signed webhook, Slack, Teams, an alert, or commit statuses.'),
  secretRef: localRef("A Secret with address, token or a GitHub App's keys, and perhaps ca.crt."),
  events: z
    .array(z.enum(EVENT_TYPES))
    .min(1)
    .max(EVENT_TYPES.length)
    .optional()
    .describe('What to tell of. Default: all.'),
  children: z.boolean().optional().describe('If true, also tells of the Apps that this App deploys.'),
});

export const notifications = z.array(notification).max(8);

export type Notification = z.output<typeof notification>;
export type EventType = (typeof EVENT_TYPES)[number];
