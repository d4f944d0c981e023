import type { Notification } from '../../../api/spec/notifications.ts';
import { alertmanager } from './alertmanager.ts';
import { gitea } from './gitea.ts';
import { github } from './github.ts';
import { gitlab } from './gitlab.ts';
import type { Receiver } from './receiver.ts';
import { slack } from './slack.ts';
import { teams } from './teams.ts';
import { webhook } from './webhook.ts';

export const RECEIVERS: Readonly<Record<Notification['type'], Receiver>> = {
  webhook,
  slack,
  teams,
  alertmanager,
  github,
  gitlab,
  gitea,
};
