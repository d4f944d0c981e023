import { appKey } from '../../../api/app.ts';
import { EVENT_TYPES } from '../../../api/spec/notifications.ts';
import { addressIn, isNews, type Receiver } from './receiver.ts';

const VERBS = {
  failure: 'failed',
  recovery: 'recovered',
  revision: 'has a new revision',
  pending: 'waits',
  rollback: 'was rolled back',
};

export const slack: Receiver = {
  events: EVENT_TYPES,
  takes: isNews,
  takesGroups: true,
  requests(message, { secret }) {
    const text = `${appKey(message.app)} ${VERBS[message.event]}: ${message.text}`;
    const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
    return [{ ...addressIn(secret), body: JSON.stringify({ text: escaped, mrkdwn: false, unfurl_links: false }) }];
  },
};
