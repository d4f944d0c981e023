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

/** `commit` is empty while the forge knows none, as GitLab does not just after a merge request was opened. */
export interface Listed extends PullRequest {
  /** Its commits need not come from someone who may push to the repository. */
  isFork: boolean;
}

interface PullRequestsApi {
  /** Below the repository's URL. The oldest come first, so that a new pull request moves no other to another page. */
  path: string;
  pageSize: number;
  /** The header that has the number of open pull requests. */
  total?: string;
  item: z.ZodType<Listed>;
  /** What a token must be allowed. */
  needs: string;
}

const id = z.int();
const commit = z
  .string()
  .regex(/^([0-9a-f]{40}|[0-9a-f]{64})?$/)
  .nullable()
  .transform((sha) => sha ?? '');
/** The user is null once the account is deleted. */
const common = {
  number: id,
  title: z.string(),
  user: z.object({ login: z.string() }).nullable(),
  labels: z.array(z.object({ name: z.string() }).transform(({ name }) => name)).nullable(),
};
/** The repository is null once a fork is deleted. */
const repo = z.object({ id }).nullable();

export const PULL_REQUESTS_APIS: Record<Forge, PullRequestsApi> = {
  github: {
    path: 'pulls?state=open&sort=created&direction=asc&per_page=100',
    pageSize: 100,
    needs: 'the permission "Pull requests: read", or the scope repo',
    item: z
      .object({
        ...common,
        head: z.object({ ref: z.string(), sha: commit, repo }),
        base: z.object({ repo: repo.unwrap() }),
      })
      .transform(({ number, title, user, labels, head, base }) => ({
        number,
        branch: head.ref,
        commit: head.sha,
        title,
        author: user?.login ?? '',
        labels: labels ?? [],
        isFork: head.repo?.id !== base.repo.id,
      })),
  },
  gitlab: {
    path: 'merge_requests?state=opened&order_by=created_at&sort=asc&per_page=100',
    pageSize: 100,
    total: 'x-total',
    needs: 'the scope read_api, which a deploy token cannot have',
    item: z
      .object({
        iid: id,
        title: z.string(),
        author: z.object({ username: z.string() }).nullable(),
        labels: z.array(z.string()),
        source_branch: z.string(),
        sha: commit,
        source_project_id: id.nullable(),
        target_project_id: id,
      })
      .transform((request) => ({
        number: request.iid,
        branch: request.source_branch,
        commit: request.sha,
        title: request.title,
        author: request.author?.username ?? '',
        labels: request.labels,
        isFork: request.source_project_id !== request.target_project_id,
      })),
  },
  gitea: {
    // Gitea lowers the limit to its MAX_RESPONSE_ITEMS, which is 50 by default.
    path: 'pulls?state=open&sort=oldest&limit=50',
    pageSize: 50,
    total: 'x-total-count',
    needs: 'the scope read:repository',
    item: z
      .object({
        ...common,
        head: z.object({ ref: z.string(), sha: commit, repo_id: id }),
        base: z.object({ repo_id: id }),
      })
      .transform(({ number, title, user, labels, head, base }) => ({
        number,
        branch: head.ref,
        commit: head.sha,
        title,
        author: user?.login ?? '',
        labels: labels ?? [],
        // Whoever may read a repository can push to refs/for/BRANCH (AGit). That pull request has no branch of its own.
        isFork: head.repo_id !== base.repo_id || head.ref === `refs/pull/${number}/head`,
      })),
  },
};
