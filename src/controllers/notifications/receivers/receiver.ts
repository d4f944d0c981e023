import type { EventType } from '../../../api/spec/notifications.ts';
import { type Access, accessAs, parseHttpUrl } from '../../../fetch/net/access.ts';
import type { HttpClient } from '../../../fetch/net/client.ts';
import type { SourceSecret } from '../../../fetch/net/secret.ts';
import type { Message } from '../message.ts';

/** What a web server answers for an address at which there is no API. */
export const NOT_HERE_STATUSES = [301, 302, 303, 307, 308, 404, 405];

/** One type of `notifications`. */
export interface Receiver {
  events: readonly EventType[];
  /** Events that end what an earlier one began. They are sent even if the entry's `events` leaves them out. */
  closingEvents?: readonly EventType[];
  /** Whether it has a use for a message. `unchanged` says that a new commit left the App as it was. */
  takes: (message: Message, unchanged: boolean) => boolean;
  /** The receiver knows a repeat by the message's id, so the message is stored before it is sent. */
  needsStoredId?: boolean;
  /** The receiver forgets a failure unless its message is sent again this often, for as long as the App fails. */
  repeatMs?: number;
  /** Several requests are the addresses at which the receiver may be, the likeliest first. */
  requests: (message: Message, to: Destination, now: Date) => Post[];
}

export interface Destination {
  secret: SourceSecret;
  http: HttpClient;
}

export interface Post {
  url: URL;
  access: Access;
  headers?: Record<string, string>;
  body: string;
  /** What to check if the receiver refuses it with this status. */
  hint?: (status: number) => string;
  /** Whether the body of an HTTP 400 says that the receiver already has what was sent. */
  isRepeat?: (body: string) => boolean;
}

/** A commit that changes nothing is no news to a person. */
export function isNews({ event }: Message, unchanged: boolean): boolean {
  return event !== 'revision' || !unchanged;
}

export function required(secret: SourceSecret, key: string): string {
  const value = secret.text(key)?.trim();
  if (!value) throw secret.error(`has no key ${key}`, 'Add it.');
  return value;
}

/** The path of such an address may be the credential, so errors get only its origin. */
export function addressIn(secret: SourceSecret): Pick<Post, 'url' | 'access'> {
  const url = parseHttpUrl(required(secret, 'address'), { query: true });
  return { url, access: accessAs(new URL(url.origin), undefined, secret.ca()) };
}
