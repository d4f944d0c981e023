import { z } from 'zod';
import type { Forge } from '../../git/repository-api.ts';

/** What a template sees. */
export interface PullRequest {
  number: number;
  branch: string;
  commit: string;
  title: string;
  author: string;
  labels: string[];
}

/**
 * `commit` is empty while the forge knows none, as GitLab does not just after a merge request was opened. A proxy may
 * leave out `labels`, or what tells a fork, and then only the filters that need those fail.
 */
export interface Listed extends Omit<PullRequest, 'labels'> {
  labels: string[] | undefined;
  /** Its commits need not come from someone who may push to the repository. */
  isFork: boolean | undefined;
}

/** If the entry does not say whether it is from a fork, `source` may name its repository, as `owner/name`. */
type Entry = Listed & { source?: string };

interface PullRequestsApi {
  /** Below the repository's URL. The oldest come first, so that a new pull request moves no other to another page. */
  path: string;
  pageSize: number;
  /** The header that has the number of open pull requests. */
  total?: string;
  item: z.ZodType<Entry>;
  /** What a token must be allowed. */
  needs: string;
}

const id = z.int();
const commit = z
  .string()
  .regex(/^([0-9a-f]{40}|[0-9a-f]{64})?$/)
  .nullable()
  .transform((sha) => sha ?? '');
const title = z.string().default('');
const labelsOf = (label: z.ZodType<string>): z.ZodType<string[] | undefined> =>
  z
    .array(label)
    .nullable()
    .transform((names) => names?.toSorted() ?? [])
    .optional();
/** One end of a pull request. The repository is null once a fork is deleted. */
const side = z.object({
  repo_id: id.optional(),
  repo: z.object({ id, full_name: z.string(), fork: z.boolean() }).partial().nullish(),
});

/** Gitea's API follows GitHub's. The user is null once the account is deleted. */
const pull = z
  .object({
    number: id,
    title,
    user: z.object({ login: z.string().optional() }).nullish(),
    labels: labelsOf(z.object({ name: z.string() }).transform(({ name }) => name)),
    head: side.extend({ ref: z.string(), sha: commit }),
    base: side.nullish(),
  })
  .transform(({ number, title, user, labels, head, base }): Entry => {
    // On Gitea, whoever may read a repository can push to refs/for/BRANCH (AGit). That has no branch of its own.
    const isForeign = head.ref === `refs/pull/${number}/head`;
    const isFork =
      differ(head.repo_id ?? head.repo?.id, base?.repo_id ?? base?.repo?.id) ??
      differ(head.repo?.full_name, base?.repo?.full_name) ??
      (head.repo === null || (head.repo?.full_name === undefined ? head.repo?.fork : undefined));
    const author = user?.login ?? '';
    const source = head.repo?.full_name;
    return { number, branch: head.ref, commit: head.sha, title, author, labels, isFork: isForeign || isFork, source };
  });

const mergeRequest = z
  .object({
    iid: id,
    title,
    author: z.object({ username: z.string().optional() }).nullish(),
    labels: labelsOf(z.string()),
    source_branch: z.string(),
    sha: commit,
    source_project_id: id.nullish(),
    target_project_id: id.optional(),
    project_id: id.optional(),
  })
  .transform((request) => ({
    number: request.iid,
    branch: request.source_branch,
    commit: request.sha,
    title: request.title,
    author: request.author?.username ?? '',
    labels: request.labels,
    isFork: differ(request.source_project_id, request.target_project_id ?? request.project_id),
  }));

export const PULL_REQUESTS_APIS: Record<Forge, PullRequestsApi> = {
  github: {
    path: 'pulls?state=open&sort=created&direction=asc&per_page=100',
    pageSize: 100,
    needs: 'the permission "Pull requests: read", or the scope repo',
    item: pull,
  },
  gitlab: {
    path: 'merge_requests?state=opened&order_by=created_at&sort=asc&per_page=100',
    pageSize: 100,
    total: 'x-total',
    needs: 'the scope read_api, which a deploy token cannot have',
    item: mergeRequest,
  },
  gitea: {
    // Gitea lowers the limit to its MAX_RESPONSE_ITEMS, which is 50 by default.
    path: 'pulls?state=open&sort=oldest&limit=50',
    pageSize: 50,
    total: 'x-total-count',
    needs: 'the scope read:repository',
    item: pull,
  },
};

/** Undefined if either is not known. */
export function differ(a: unknown, b: unknown): boolean | undefined {
  return a === undefined || b === undefined ? undefined : a !== b;
}
