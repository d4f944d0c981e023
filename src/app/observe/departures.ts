// A closed pull request takes its preview along with no approval, and a typo must not. Both can come at the same moment,
// so the new files and spec are also rendered with the pull requests that the current release was made from. What that
// render still has has left because of the pull requests alone.
import { specDigestOf } from '../../api/app.ts';
import { Failure } from '../../api/failure.ts';
import type { Generated } from '../../api/generated.ts';
import { digestOf } from '../../api/json.ts';
import { joinTags, tagOf } from '../../api/removals.ts';
import { generatorsOf } from '../../api/spec/origins.ts';
import { emptyRender, isEmptyRender } from '../../apply/plan/empty.ts';
import type { Release } from '../../apply/release.ts';
import { countChildren } from '../../apply/removal/children.ts';
import type { RenderAttempt, RenderJob } from './render-release.ts';

/** The pull requests that a release was rendered with. */
export interface PullRequestLists {
  answers: Pick<Generated, 'targetPath' | 'value' | 'digest'>[];
  /** The digest of the entries of `valuesFrom` that asked for them. */
  query: string;
}

type Renderer = (generated: readonly Generated[]) => Promise<RenderAttempt>;

export function pullRequestListsOf({ request }: RenderJob): PullRequestLists | undefined {
  const lists = request.generated?.filter(isPullRequests) ?? [];
  if (lists.length === 0) return undefined;
  return {
    answers: lists.map(({ targetPath, value, digest }) => ({ targetPath, value, digest })),
    query: digestOf(generatorsOf(request.app.spec).flatMap((entry) => (isPullRequests(entry) ? entry.spec : []))),
  };
}

/** What the release drops from a parent's current one. Throws if it is empty, and must not be. */
export async function departuresOf(job: RenderJob, release: Release, render: Renderer): Promise<Release['departures']> {
  const { context, current, unopened } = job;
  const dropped = current && missingFrom(release, current);
  const before = (current ?? unopened)?.pullRequests;
  const former = before && dropped?.length !== 0 ? await renderWith(before, job, render) : undefined;
  // Other labels, or another repository, leave out pull requests that are still open.
  const hasSameQuery =
    before?.query === pullRequestListsOf(job)?.query ||
    context.store.record.deploys?.[0]?.recipe === specDigestOf(context.app.spec);
  if (isEmptyRender(release.objects) && !mayBeEmpty(job, former, hasSameQuery))
    throw emptyRender(release.objects, job.request.generated);

  const closed = former && hasSameQuery ? joinTags(missingFrom(release, former).map(tagOf)) : undefined;
  const all = current && countChildren(current.plan) > 0 ? joinTags(dropped?.map(tagOf) ?? []) : undefined;
  return (all ?? closed) ? { all, closed } : undefined;
}

/**
 * An App with pull requests may stay empty, or become so if its templates still give objects for the former ones. Its
 * templates may skip some that are open, but at an install, or after a change of the query, that is likelier a typo.
 */
function mayBeEmpty(
  { context, current, request }: RenderJob,
  former: Release | undefined,
  hasSameQuery: boolean,
): boolean {
  if (context.options.allowEmpty) return true;
  const lists = request.generated?.filter(isPullRequests) ?? [];
  if (lists.length === 0 || (!hasSameQuery && lists.some(({ items }) => items.length > 0))) return false;
  const wasEmpty = current ? isEmptyRender(current.objects) : context.inventory.scopes.length === 0;
  return wasEmpty || (former !== undefined && !isEmptyRender(former.objects));
}

/** Undefined if the pull requests are the same, or the render with the former ones fails. */
async function renderWith(
  { answers }: PullRequestLists,
  { request: { generated = [] } }: RenderJob,
  render: Renderer,
): Promise<Release | undefined> {
  const former = generated.map((answer) => ({
    ...answer,
    ...(isPullRequests(answer) && answers.find(({ targetPath }) => targetPath === answer.targetPath)),
  }));
  if (former.every(({ digest }, index) => digest === generated[index]?.digest)) return undefined;
  const { result } = await render(former);
  return result instanceof Failure ? undefined : result.release;
}

/** The keys of the objects that `other` has and the release lacks. */
function missingFrom({ plan }: Release, other: Release): string[] {
  const keys = [...other.plan.objects.keys(), ...other.plan.notDeployed.keys()];
  return keys.filter((key) => !plan.objects.has(key) && !plan.notDeployed.has(key));
}

function isPullRequests({ kind }: Pick<Generated, 'kind'>): boolean {
  return kind === 'pullRequests';
}
