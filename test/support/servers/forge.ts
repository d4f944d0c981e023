import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import type { JsonMap } from '../../../src/api/json.ts';
import { answerWith, sha256Of } from './web.ts';

export interface Proposal {
  number: number;
  branch?: string;
  /** Null while GitLab prepares a merge request. */
  commit?: string | null;
  title?: string;
  /** Null for a deleted account. */
  author?: string | null;
  labels?: string[];
  body?: string;
  fork?: 'live' | 'deleted';
}

const REPOSITORY_ID = 7;

export function commitOf(number: number): string {
  return sha256Of(String(number)).slice(0, 40);
}

/** The fields of GitHub's `pull-request-simple` and of GitLab's `MergeRequestBasic` that could be taken for each other. */
function entryOf(provider: string, proposal: Proposal): JsonMap {
  const { number, branch = `topic/${number}`, commit = commitOf(number), title = `Change ${number}` } = proposal;
  const { author = 'ann', labels = [], body = null, fork } = proposal;
  const source = fork === 'deleted' ? null : REPOSITORY_ID + Number(fork === 'live');
  if (provider === 'gitlab') {
    return {
      id: 9000 + number,
      iid: number,
      project_id: REPOSITORY_ID,
      state: 'opened',
      title,
      description: body,
      source_branch: branch,
      target_branch: 'main',
      source_project_id: source,
      target_project_id: REPOSITORY_ID,
      author: author && { id: 1, username: author, name: 'A Name' },
      labels,
      sha: commit,
      merge_commit_sha: null,
    };
  }
  const user = author && { id: 1, login: author };
  // The repository is itself a fork of another, which makes no pull request within it one.
  const repo = (id: number | null): unknown => id && { id, full_name: `owner-${id}/shop`, fork: true };
  return {
    id: 9000 + number,
    number,
    state: 'open',
    title,
    body,
    user,
    merge_commit_sha: commitOf(0),
    labels: labels.map((name, id) => ({ id, name, color: 'ffffff', default: false })),
    head: { label: `team:${branch}`, ref: branch, sha: commit, user, repo: repo(source) },
    base: { label: 'team:main', ref: 'main', sha: commitOf(0), user, repo: repo(REPOSITORY_ID) },
  };
}

/** The list of open pull requests of team/shop, with the paging, ETags and rate limits of GitHub's or GitLab's API. */
export class Forge {
  url = '';
  open: Proposal[] = [];
  maxPageSize = 100;
  /** If set, the repository is private. */
  token: string | undefined;
  quota: { remaining: number; resetInSeconds: number } | undefined;
  /** Called before each answer. It may change the list, or answer in its place and return true. */
  intercept: ((page: number, response: ServerResponse, body: string) => boolean | void) | undefined;
  /** Each as `STATUS PAGE`. */
  readonly answers: string[] = [];

  constructor(readonly provider: 'github' | 'gitlab') {}

  /** Sets `url` to the repository's. */
  async start(): Promise<this> {
    this.url = `${await answerWith(this.listener())}/team/shop.git`;
    return this;
  }

  listener(root = this.provider === 'github' ? '/api/v3' : '/api/v4'): RequestListener {
    const path =
      root + (this.provider === 'github' ? '/repos/team/shop/pulls' : '/projects/team%2Fshop/merge_requests');
    return (request, response) => {
      const url = new URL(
        request.url ?? '',
        `${'encrypted' in request.socket ? 'https' : 'http'}://${request.headers.host}`,
      );
      const page = Number(url.searchParams.get('page') ?? 1);
      if (url.pathname !== path) response.writeHead(404).end('{"message":"Not Found"}');
      else if (this.intercept?.(page, response, this.pageOf(url, page).body) !== true)
        this.answer(request, response, url, page);
      this.answers.push(`${response.statusCode} ${page}`);
    };
  }

  private pageOf({ searchParams: query }: URL, page: number): { body: string; hasNext: boolean } {
    const size = Math.min(Number(query.get('per_page') ?? 20), this.maxPageSize);
    const sign = query.get(this.provider === 'github' ? 'direction' : 'sort') === 'asc' ? 1 : -1;
    const listed = this.open.toSorted((a, b) => sign * (a.number - b.number)).slice((page - 1) * size, page * size);
    const body = JSON.stringify(listed.map((proposal) => entryOf(this.provider, proposal)));
    return { body, hasNext: page * size < this.open.length };
  }

  private answer({ headers }: IncomingMessage, response: ServerResponse, url: URL, page: number): void {
    const isGitHub = this.provider === 'github';
    const refuse = (status: number, message: string): void =>
      void response.writeHead(status).end(JSON.stringify({ message }));
    if (this.quota) {
      const prefix = isGitHub ? 'x-ratelimit' : 'ratelimit';
      const isUsedUp = this.quota.remaining === 0;
      response.setHeader(`${prefix}-remaining`, isUsedUp ? 0 : --this.quota.remaining);
      response.setHeader(`${prefix}-reset`, Math.ceil(Date.now() / 1000) + this.quota.resetInSeconds);
      if (isUsedUp) return refuse(isGitHub ? 403 : 429, 'Too many');
    }
    if (this.token !== undefined && headers.authorization !== `Bearer ${this.token}`) {
      return headers.authorization === undefined ? refuse(404, 'Not Found') : refuse(401, 'Bad credentials');
    }
    const { body, hasNext } = this.pageOf(url, page);
    const etag = `W/"${sha256Of(body)}"`;
    response.setHeader('etag', etag);
    if (!isGitHub) response.setHeader('x-total', this.open.length).setHeader('x-next-page', hasNext ? page + 1 : '');
    if (headers['if-none-match'] === etag) return void response.writeHead(304).end();
    url.searchParams.set('page', String(page + 1));
    // GitLab's links name the host in its settings, which need not be the one that was asked.
    if (!isGitHub) url.host = 'gitlab.invalid';
    if (hasNext) response.setHeader('link', `<${url.href}>; rel="next"`);
    response.end(body);
  }
}
