import { describeBytes } from '../../limits.ts';
import { problem } from '../../problem.ts';
import type { Listed } from './forges.ts';
import type { Page } from './page.ts';

const MAX_PAGES = 100;
/** As much as a render takes for all values. */
const MAX_BYTES = 8 * 2 ** 20;
const MAX_READINGS = 4;

/** All open pull requests of a repository. */
export interface Listing {
  /** By URL. */
  pages: ReadonlyMap<string, Page>;
  /** By number. */
  open: ReadonlyMap<number, Listed>;
}

export interface Pages {
  first: URL;
  pageSize: number;
  /** `known` is what that URL last gave. */
  read(url: URL, known: Page | undefined): Promise<Page>;
}

/**
 * Pages are cut by position. So if a pull request closes after its page was read, another moves to that page unseen, and
 * the total does not show it if a third one opens. Several pages therefore count only if they hold every pull request of
 * the reading before them. While none closes, that is the last listing, and the pages are read once.
 */
export async function listAll(pages: Pages, last: Listing | undefined): Promise<Listing> {
  let before = last;
  for (let readings = 0; readings < MAX_READINGS; readings++) {
    const reading = await readOnce(pages, before);
    if (reading === undefined) continue;
    if (reading.pages.size === 1) return reading;
    if (before && [...before.open.keys()].every((number) => reading.open.has(number))) return reading;
    before = reading;
  }
  const cause = `the pages of ${addressOf(pages)} did not add up to a whole list in ${MAX_READINGS} readings`;
  throw problem('InvalidListing', cause, 'That passes if many pull requests were closing. If not, check any proxy.');
}

/** Undefined if the forge sent fewer pull requests than it announced. */
async function readOnce(source: Pages, before: Listing | undefined): Promise<Listing | undefined> {
  const pages = new Map<string, Page>();
  const open = new Map<number, Listed>();
  let [url, bytes, isAnnounced] = [source.first, 0, false];
  for (let count = 1; count <= MAX_PAGES; count++) {
    const page = await source.read(url, before?.pages.get(url.href));
    if ((bytes += page.bytes) > MAX_BYTES) break;
    pages.set(url.href, page);
    const known = open.size;
    for (const item of page.items) open.set(item.number, item);
    const isShort = open.size < (page.total ?? 0);
    if (page.items.length === 0 && (isShort || isAnnounced)) return undefined;
    isAnnounced = page.hasNext;
    // A 304 may come without headers, and says nothing of a page that has appeared after a full one.
    const mayGoOn = page.total === undefined && (page.items.length >= source.pageSize || page.hadNext);
    // A proxy that sends more than a page may be sending the whole list, whichever page is asked for.
    const isRepeated = page.items.length > source.pageSize && open.size === known;
    if (!page.hasNext && !isShort && (!mayGoOn || isRepeated)) return { pages, open };
    url = withQueryOf(source.first, page.link ?? new URL(`?page=${count + 1}`, source.first));
  }
  const limits = `${MAX_PAGES} pages or ${describeBytes(MAX_BYTES)}`;
  throw problem('LimitExceeded', `${addressOf(source)} lists more than ${limits} of pull requests`, 'Close some.');
}

/** A link that has lost the order or the page size would skip pull requests. */
function withQueryOf(first: URL, link: URL): URL {
  const url = new URL(link);
  for (const [name, value] of first.searchParams) if (!url.searchParams.has(name)) url.searchParams.set(name, value);
  return url;
}

function addressOf({ first }: Pages): string {
  return first.origin + first.pathname;
}
