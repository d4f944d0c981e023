import type { Failure } from '../../api/failure.ts';
import type { Pin } from '../../api/promotion.ts';
import type { SemverSelection } from '../../api/spec/sources.ts';
import { forEachInSlices } from '../../host/concurrency.ts';
import { MAX_COMPARED, nearestHint } from '../nearest.ts';
import { invalid, problem } from '../problem.ts';
import type { Target } from '../shared/remote.ts';
import { highest } from '../versions.ts';

/** A ref as the App spells it, or the highest tag in a version range. */
export type GitRef = string | SemverSelection;

/** `revision` is the commit. `id` is the object to fetch: the commit, or the annotated tag that points at it. */
export type GitTarget = Target;

/** The refs that a remote listed under some prefixes. */
export interface Listing {
  prefixes: readonly string[];
  refs: ReadonlyMap<string, GitTarget>;
}

export const TAGS = 'refs/tags/';
const HEADS = 'refs/heads/';
const BROAD_PREFIXES = ['HEAD', HEADS, TAGS];
const MAX_NARROW_PREFIXES = 64;

export function isCommitId(ref: string): boolean {
  return /^[0-9a-f]{40}$/i.test(ref);
}

export function checkRef(ref: string): void {
  if (!/[\p{Cc} ~^:?*[\\]|\.\.|@\{/u.test(ref)) return;
  const hint = 'Name a branch, a tag, a full ref or a full commit id.';
  throw invalid('InvalidRef', `${JSON.stringify(ref)} is no name that git allows for a ref`, hint, 'ref');
}

/** The full names that a ref may stand for. */
export function candidatesOf(ref: string): string[] {
  if (ref === 'HEAD' || ref.startsWith('refs/')) return [ref];
  const plain = [`refs/heads/${ref}`, `refs/tags/${ref}`];
  return ref.startsWith('origin/') ? [`refs/heads/${ref.slice('origin/'.length)}`, ...plain] : plain;
}

/** The full names of the target's ref. The default branch has two. */
export function refsOf({ name, defaultBranch }: GitTarget): string[] | undefined {
  const ofDefault = defaultBranch === undefined ? ['HEAD'] : [HEADS + defaultBranch, 'HEAD'];
  return name === undefined ? undefined : ofDefault.includes(name) ? ofDefault : [name];
}

/** The target that a promotion's pin stands for. */
export function pinnedTarget({ revision, refs = [] }: Pin): GitTarget {
  const [name] = refs;
  if (!isCommitId(revision))
    throw problem('RefNotFound', 'the verified revision is no commit id', 'Check the earlier stage.');
  const defaultBranch = refs.includes('HEAD') && name?.startsWith(HEADS) ? name.slice(HEADS.length) : undefined;
  return { id: revision, revision, name, defaultBranch };
}

/** Narrow prefixes keep a poll small however many tags there are. `broad` asks for every branch and tag. */
export function prefixesFor(refs: readonly GitRef[], broad: boolean): string[] {
  const names = [...new Set(['HEAD', ...refs.flatMap((ref) => (typeof ref === 'string' ? candidatesOf(ref) : TAGS))])];
  if (!broad && names.length <= MAX_NARROW_PREFIXES) return names;
  return [...BROAD_PREFIXES, ...names.filter((name) => !isUnder(BROAD_PREFIXES, name))];
}

export function isUnder(prefixes: readonly string[], name: string): boolean {
  return prefixes.some((prefix) => name.startsWith(prefix));
}

export function isBroad({ prefixes }: Listing): boolean {
  return BROAD_PREFIXES.every((prefix) => prefixes.includes(prefix));
}

/** Undefined if the listing is too narrow to resolve the ref, or to suggest others in place of a missing one. */
export function resolveRef(listing: Listing, ref: string, url: string): GitTarget | Failure | undefined {
  const { prefixes, refs } = listing;
  const names = candidatesOf(ref);
  if (!names.every((name) => isUnder(prefixes, name))) return undefined;
  if (!isBroad(listing) && !names.some((name) => refs.has(name))) return undefined;
  return targetOf(listing, ref) ?? unresolvedRef(listing, ref, url);
}

export async function resolveRange(
  { refs }: Listing,
  range: SemverSelection,
  url: string,
): Promise<GitTarget | Failure> {
  const tags: string[] = [];
  await forEachInSlices(refs.keys(), (name) => name.startsWith(TAGS) && tags.push(name.slice(TAGS.length)));
  const tag = await highest(tags, range, `${url} has no tag`);
  return typeof tag === 'string' ? (refs.get(TAGS + tag) as GitTarget) : tag;
}

/** Undefined if the ref is missing or ambiguous. Otherwise pushing a tag could override a branch of the same name. */
export function targetOf({ refs }: Listing, ref: string): GitTarget | undefined {
  const [first, ...others] = candidatesOf(ref).flatMap((name) => refs.get(name) ?? []);
  return others.every(({ revision }) => revision === first?.revision) ? first : undefined;
}

function unresolvedRef({ refs }: Listing, ref: string, url: string): Failure {
  const found = candidatesOf(ref).filter((name) => refs.has(name));
  if (found.length > 0) {
    return problem('AmbiguousRef', `"${ref}" could be ${found.join(' or ')}`, 'Set ref to one of these.', 'ref');
  }
  if (refs.size === 0) return problem('EmptyRepository', `${url} has no commits`, 'Push one.');
  const names = [...refs.keys()].slice(0, MAX_COMPARED).filter((name) => name !== 'HEAD');
  const hint = nearestHint(names.map(shorten), shorten(ref)) ?? 'Push it.';
  if (ref === 'HEAD') return problem('RefNotFound', `${url} has no default branch`, `Set ref. ${hint}`);
  const short = /^[0-9a-f]{7,39}$/i.test(ref) ? 'A commit id needs all 40 digits. ' : '';
  return problem('RefNotFound', `${url} has no branch or tag "${ref}"`, short + hint, 'ref');
}

function shorten(name: string): string {
  return name.replace(/^(refs\/heads|refs\/tags|origin)\//, '');
}
