import { buffer } from 'node:stream/consumers';
import { Failure } from '../../../api/failure.ts';
import { textAt } from '../../../api/json.ts';
import { mapInSlices } from '../../../host/concurrency.ts';
import { parseInSlices } from '../../../host/json-slices.ts';
import type { Forge } from '../../git/repository-api.ts';
import { nextLinkIn } from '../../image/responses.ts';
import { type Access, mayCarryCredentials, quoteRemote } from '../../net/access.ts';
import type { HttpResponse } from '../../net/client.ts';
import { Throttled, retryAfterMs, statusFailure } from '../../net/failures.ts';
import { problem } from '../../problem.ts';
import { type Listed, PULL_REQUESTS_APIS, differ } from './forges.ts';
import type { Quota } from './rate-limit.ts';

/** The statuses that `pageIn` reads besides 200 and 304. They count against the rate limit too. */
export const REFUSALS = [403, 404, 429];
/** What GitHub asks for when it names no time. */
const DEFAULT_PAUSE_MS = 60_000;

export interface Page {
  etag: string | undefined;
  items: readonly Listed[];
  /** The size of `items` as JSON. */
  bytes: number;
  /** The forge has said that another page follows. */
  hasNext: boolean;
  /** It said so when it last sent the items. */
  hadNext: boolean;
  /** The next page's address, if the forge gave one on this origin. Behind a proxy it often gives another. */
  link: URL | undefined;
  total: number | undefined;
}

/** `known` is the page whose ETag the request had. That ETag covers the items, and not what follows them. */
export async function pageIn(
  response: HttpResponse,
  { forge, access, known, quota }: { forge: Forge; access: Access; known: Page | undefined; quota: Quota | undefined },
): Promise<Page> {
  const { status, header, url } = response;
  if (REFUSALS.includes(status)) throw await refusalIn(response, forge, access, quota);
  if (!mayCarryCredentials(access.url, url)) throw notAList(access, `redirects to ${quoteRemote(url.host, access)}`);
  const given = nextLinkIn(header);
  const link = given === undefined ? null : URL.parse(given, url.href);
  const total = Number.parseInt(header(PULL_REQUESTS_APIS[forge].total ?? '') ?? '', 10);
  const position = {
    hasNext: given !== undefined || Boolean(header('x-next-page')),
    link: link?.origin === url.origin ? link : undefined,
    total: Number.isNaN(total) ? undefined : total,
  };
  if (known && status === 304) return { ...known, ...position, link: position.link ?? known.link };
  const items = await itemsIn(await jsonIn(response), forge, access);
  return { etag: header('etag'), items, bytes: JSON.stringify(items).length, hadNext: position.hasNext, ...position };
}

export function rateLimited({ url, authorization, issuer }: Access, waitMs: number): Throttled {
  const hint = (authorization ?? issuer) ? '' : ' A token in secretRef raises the limit.';
  return new Throttled(`the rate limit of ${url.host} is used up`, waitMs, `Towline waits for its reset.${hint}`);
}

/** Undefined if the body is not JSON. */
async function jsonIn({ body }: HttpResponse): Promise<unknown> {
  // Only a list below the top level is parsed in slices.
  const wrapped = Buffer.concat([Buffer.from('['), await buffer(body), Buffer.from(']')]);
  const parsed = await parseInSlices(wrapped).catch(() => undefined);
  return Array.isArray(parsed) && parsed.length === 1 ? parsed[0] : undefined;
}

async function itemsIn(json: unknown, forge: Forge, access: Access): Promise<Listed[]> {
  if (json === undefined) throw notAList(access, 'sent something other than JSON, such as a login page or half a list');
  if (!Array.isArray(json)) throw notAList(access, 'sent JSON that is no list of pull requests');
  const ownerAndName = access.url.pathname.split('/').slice(-2).join('/').toLowerCase();
  return mapInSlices(json, (item: unknown) => {
    const { data, error } = PULL_REQUESTS_APIS[forge].item.safeParse(item);
    if (data) {
      const { source, ...listed } = data;
      return { ...listed, isFork: listed.isFork ?? differ(source?.toLowerCase(), ownerAndName) };
    }
    const field = error.issues[0]?.path.join('.');
    throw notAList(access, `sent an entry that is no pull request of ${forge}${field ? `: see its ${field}` : ''}`);
  });
}

function notAList({ url }: Access, detail: string): Failure {
  const hint = "Check provider and url, and any proxy on the way. The Secret's address must be the root of the API.";
  return problem('InvalidListing', `${url.href} ${detail}`, hint);
}

async function refusalIn(response: HttpResponse, forge: Forge, access: Access, quota?: Quota): Promise<Failure> {
  const { status, header, url } = response;
  const message = quoteRemote(textAt(await jsonIn(response), 'message') ?? '', access);
  const retryAfter = header('retry-after');
  if (status !== 404) {
    if (retryAfter !== undefined) return rateLimited(access, retryAfterMs(retryAfter, Date.now()));
    if (quota?.remaining === 0) return rateLimited(access, quota.resetMs);
    if (status === 429 || /rate limit/i.test(message)) return rateLimited(access, DEFAULT_PAUSE_MS);
  }
  const { details } = statusFailure(status, undefined, url, access);
  const who = access.authorization ? 'The token needs' : 'A private repository needs a token in secretRef, with';
  const rights = access.issuer?.hint ?? `${who} ${PULL_REQUESTS_APIS[forge].needs}.`;
  // A forge also answers 404 for a repository that the login may not see.
  if (status === 404) return new Failure({ ...details, hint: `Check provider and url. ${rights}` });
  return new Failure({ ...details, cause: `${details.cause}${message && ` (${message})`}`, hint: rights });
}
