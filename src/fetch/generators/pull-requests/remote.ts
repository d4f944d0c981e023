import type { Failure } from '../../../api/failure.ts';
import { digestOf } from '../../../api/json.ts';
import type { Forge, RepositoryApi } from '../../git/repository-api.ts';
import { withDeadline } from '../../net/failures.ts';
import { hasReason, problem } from '../../problem.ts';
import { type RefResolver, type RemoteContext, type Target, digestTarget, limitsFor } from '../../shared/remote.ts';
import { type Listed, PULL_REQUESTS_APIS, type PullRequest } from './forges.ts';
import { type Listing, listAll } from './listing.ts';
import { type Page, REFUSALS, pageIn, rateLimited } from './page.ts';
import { type Quota, quotaIn, restMs } from './rate-limit.ts';

interface Filter {
  labels: readonly string[];
  allowForks: boolean;
}

type Selected = Target & { pullRequests: PullRequest[] };

/** The open pull requests of one repository, as one login sees them. Each App's filter is applied to the one list. */
export class PullRequestsRemote {
  private listing: Listing | undefined;
  private open: readonly Listed[] = [];
  private lastPoll: Promise<RefResolver<Filter, Selected>> | undefined;
  private isChangeExpected = false;
  /** As of the time `at`, and with the requests of the last poll. */
  private quota: (Quota & { at: number }) | undefined;
  private requests = 0;

  constructor(
    private readonly forge: Forge,
    private apis: readonly RepositoryApi[],
    private readonly context: RemoteContext,
  ) {}

  /** Makes the next poll ask the forge even if it comes sooner than the rate limit could sustain. */
  expectChange(): void {
    this.isChangeExpected = true;
  }

  poll(): Promise<RefResolver<Filter, Selected>> {
    const { quota, lastPoll, context } = this;
    const isResting = quota !== undefined && performance.now() < quota.at + restMs(quota, this.requests);
    if (lastPoll && isResting && !this.isChangeExpected) return lastPoll;
    this.isChangeExpected = false;
    return (this.lastPoll = context.throttle.run('poll', async () => {
      this.requests = 0;
      const { limits, signal } = context;
      this.listing = await withDeadline('listing the pull requests', limits.downloadMs, signal, (limited) =>
        this.list(limited),
      );
      const open = (this.open = withCommits(this.listing, this.open));
      return (filter) => select(open, filter);
    }));
  }

  /** Tries each place where the repository may be in the API, and keeps to the one that answers. */
  private async list(signal: AbortSignal): Promise<Listing> {
    const { path, pageSize } = PULL_REQUESTS_APIS[this.forge];
    const failures: unknown[] = [];
    for (const api of this.apis) {
      const read = (url: URL, known: Page | undefined): Promise<Page> => this.read(api, url, known, signal);
      try {
        const listing = await listAll(
          { first: new URL(`${api.access.url.href}/${path}`), pageSize, read },
          this.listing,
        );
        this.apis = [api];
        return listing;
      } catch (error) {
        if (!hasReason(error, 'SourceNotFound', 'InvalidListing', 'RedirectRefused')) throw error;
        failures.push(error);
      }
    }
    throw failures[0];
  }

  private read(api: RepositoryApi, url: URL, known: Page | undefined, signal: AbortSignal): Promise<Page> {
    const { forge, context } = this;
    const { access } = api;
    const waitMs = this.quota?.remaining === 0 ? this.quota.at + this.quota.resetMs - performance.now() : 0;
    this.requests++;
    if (waitMs > 0) throw rateLimited(access, waitMs);
    const headers = { ...api.headers, ...(known?.etag && { 'if-none-match': known.etag }) };
    const accept = known?.etag ? [304, ...REFUSALS] : REFUSALS;
    return context.http.request({ url, access, headers, accept, ...limitsFor('poll', context), signal }, (response) => {
      const quota = quotaIn(response.header, Date.now());
      this.quota = quota && { ...quota, at: performance.now() };
      return pageIn(response, { forge, access, known, quota });
    });
  }
}

/** Sorted by number. A pull request for which the forge names no commit keeps its last one, or waits for its first. */
function withCommits({ open }: Listing, before: readonly Listed[]): Listed[] {
  const commits = new Map(before.map(({ number, commit }) => [number, commit]));
  return [...open.values()]
    .map((listed) => ({ ...listed, commit: listed.commit || (commits.get(listed.number) ?? '') }))
    .filter(({ commit }) => commit !== '')
    .sort((a, b) => a.number - b.number);
}

function select(open: readonly Listed[], { labels: wanted, allowForks }: Filter): Selected | Failure {
  const pullRequests: PullRequest[] = [];
  for (const { isFork, labels, ...fields } of open) {
    if ((isFork && !allowForks) || wanted.some((label) => labels?.includes(label) === false)) continue;
    if (labels === undefined && wanted.length > 0) return unsaid(`which labels #${fields.number} has`);
    if (isFork === undefined && !allowForks) return unsaid(`whether #${fields.number} comes from a fork`);
    pullRequests.push({ ...fields, labels: labels ?? [] });
  }
  return { ...digestTarget(digestOf(pullRequests)), pullRequests };
}

function unsaid(what: string): Failure {
  return problem('InvalidListing', `the forge does not say ${what}`, 'Check provider, and any proxy on the way.');
}
