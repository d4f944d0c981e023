import { Failure, messageOf } from '../../api/failure.ts';
import { pauses } from '../../host/concurrency.ts';
import { invalid, problem } from '../problem.ts';
import { orderOf, type MatchedTag } from './tag-order.ts';

/** Undefined for a tag that does not match. */
type TagMatcher = (tag: string) => MatchedTag | undefined;

/** Signatures, attestations and lists of referrers are stored under the digest that they are about. */
const ATTACHMENT = /^sha256-[\da-f]{64}/;
const REPEATED_GROUP = /\)[*+?{]/;
/** The time for one tag grows with this. The usual patterns have fewer than 100. */
const MAX_INSTRUCTIONS = 1000;
/** Other Apps wait for the same poll. */
const MAX_MATCHING_MS = 10_000;

/** Compiles an RE2 expression, which takes time in line with the length of a tag. It may match any part of one. */
export async function matcherOf(pattern: string): Promise<TagMatcher | Failure> {
  const { RE2JS } = await import('re2js');
  let compiled: InstanceType<typeof RE2JS>;
  try {
    compiled = RE2JS.compile(pattern);
  } catch (error) {
    return invalid('InvalidPattern', messageOf(error), 'Write an RE2 expression, such as ^build-\\d+$.', 'pattern');
  }
  if (compiled.programSize() > MAX_INSTRUCTIONS) return tooComplex('repeats too much');
  const named = Object.values(compiled.namedGroups()).sort((a, b) => a - b);
  // A group as in `\d+(\.\d+)*` is there to be repeated, and holds only the end of the version.
  const all = Array.from({ length: REPEATED_GROUP.test(pattern) ? 0 : compiled.groupCount() }, (_, index) => index + 1);
  const groups = named.length > 0 ? named : all;
  return (tag) => {
    const matcher = compiled.matcher(tag);
    if (ATTACHMENT.test(tag) || !matcher.find()) return undefined;
    return { tag, groups: groups.map((group) => matcher.group(group) ?? '') };
  };
}

/** `repository` names the tags' owner in messages. */
export async function newestMatch(
  tags: readonly string[],
  pattern: string,
  repository: string,
): Promise<string | Failure> {
  const match = await matcherOf(pattern);
  if (match instanceof Failure) return match;
  const matches: MatchedTag[] = [];
  const pause = pauses();
  let spentMs = 0;
  for (const tag of tags) {
    const began = performance.now();
    const matched = match(tag);
    if (matched) matches.push(matched);
    spentMs += performance.now() - began;
    if (spentMs > MAX_MATCHING_MS)
      return tooComplex(`takes more than ${MAX_MATCHING_MS / 1000}s for ${tags.length} tags`);
    await pause();
  }
  if (matches.length === 0) {
    const others = tags.filter((tag) => !ATTACHMENT.test(tag)).slice(-3);
    const hint = others.length > 0 ? `Some that it has: ${others.join(', ')}.` : 'Publish one.';
    return problem('VersionNotFound', `${repository} has no tag that matches ${pattern}`, hint);
  }
  const order = await orderOf(matches);
  if ('newest' in order) return order.newest;
  const cause = `the tags ${order.unordered.join(' and ')} both match, and no number in them says which is newer`;
  const hint = 'Put a build number or a time into the tags, mark it as in (?P<build>\\d+), or match fewer tags.';
  return problem('UnorderedTags', cause, hint, 'pattern');
}

function tooComplex(detail: string): Failure {
  return problem('InvalidPattern', `the expression ${detail}`, 'Write a simpler one.', 'pattern');
}
