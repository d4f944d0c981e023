import { buffer } from 'node:stream/consumers';
import { listAt, valueAt } from '../../api/json.ts';
import { forEachInSlices } from '../../host/concurrency.ts';
import type { Limits } from '../limits.ts';
import { redirectTarget } from '../net/access.ts';
import { responseTooLarge } from '../net/body.ts';
import { problem } from '../problem.ts';
import { TAG } from './reference.ts';
import type { Registry } from './registry.ts';
import { jsonOf, nextLinkIn } from './responses.ts';
import type { RegistryRequest } from './session.ts';

type Page = Pick<RegistryRequest, 'url' | 'accept'>;

/** ECR refuses more. */
const TAGS_PER_PAGE = 1000;
const MAX_PAGES = 1000;
/** How ECR answers a `last` that is not from its own link. */
const NO_SUCH_PAGE = [400, 405];

/** All tags of a repository, from all pages. */
export async function listTags(registry: Registry, limits: Limits, signal: AbortSignal): Promise<string[]> {
  const { refsBytes, pollMs } = limits;
  const tags: string[] = [];
  let next: Page | undefined = { url: registry.urlOf(`tags/list?n=${TAGS_PER_PAGE}`) };
  for (let pages = 0, bytes = 0; next; pages++) {
    if (pages === MAX_PAGES || bytes > refsBytes) throw responseTooLarge(registry.access, refsBytes);
    const request: RegistryRequest = { ...next, maxBytes: refsBytes, deadlineMs: pollMs, signal };
    next = await registry.request(request, async ({ status, url, header, body }): Promise<Page | undefined> => {
      if (NO_SUCH_PAGE.includes(status)) return undefined;
      const page = await buffer(body);
      bytes += page.length;
      const listed = tagsIn(await jsonOf(page, registry.access), registry);
      await forEachInSlices(listed, (tag) => {
        if (typeof tag === 'string' && TAG.test(tag)) tags.push(tag);
      });
      const link = nextLinkIn(header);
      // Only the query is taken, since Nexus and registries behind a proxy link to their internal address.
      const query = link && /\/tags\/list(\?.*)/.exec(link)?.[1];
      if (link) return { url: query ? registry.urlOf(`tags/list${query}`) : redirectTarget(url, link) };
      // The specification lets a registry leave out the link after a full page.
      const last = tags.at(-1);
      if (listed.length !== TAGS_PER_PAGE || url.searchParams.get('last') === last) return undefined;
      return { url: registry.urlOf(`tags/list?n=${TAGS_PER_PAGE}&last=${last}`), accept: NO_SUCH_PAGE };
    });
  }
  return tags;
}

/** A page that is no list, such as a proxy's error, must not count as an empty one: the newest tag may belong on it. */
function tagsIn(page: unknown, { access }: Registry): readonly unknown[] {
  const tags = valueAt(page, 'tags');
  const isEmpty = tags === null || (tags === undefined && valueAt(page, 'name') !== undefined);
  if (isEmpty || Array.isArray(tags)) return listAt(page, 'tags');
  throw problem('NotRegistry', `${access.url.href} has answered with no list of tags`, 'Check the URL, and any proxy.');
}
