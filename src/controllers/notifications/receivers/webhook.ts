import { createHmac } from 'node:crypto';
import { EVENT_TYPES } from '../../../api/spec/notifications.ts';
import { titleOf } from '../wording.ts';
import { addressIn, isNews, required, type Receiver } from './receiver.ts';

/** JSON that is signed as Standard Webhooks says. */
export const webhook: Receiver = {
  events: EVENT_TYPES,
  takes: isNews,
  needsStoredId: true,
  requests(message, { secret }, now) {
    const { id, time, event, text, repository: _, ...fields } = message;
    const data = { title: titleOf(message), message: text, ...fields };
    const body = JSON.stringify({ type: `app.${event}`, timestamp: time, data });
    const timestamp = String(Math.floor(now.getTime() / 1000));
    const signature = signatureOf(required(secret, 'token'), `${id}.${timestamp}.${body}`);
    const headers = { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': signature };
    return [{ ...addressIn(secret), headers, body }];
  },
};

/** A token that starts with `whsec_` is base64. */
export function signatureOf(token: string, content: string): string {
  const key = token.startsWith('whsec_') ? Buffer.from(token.slice('whsec_'.length), 'base64') : token;
  return `v1,${createHmac('sha256', key).update(content).digest('base64')}`;
}
