// Which revision of one source an App with `promotion.from` deploys. These functions are pure.
import type { PromotedRevision } from '../../api/promotion.ts';
import type { SourceRevision } from '../../api/verdict.ts';

/** What one earlier stage says of the source. */
export interface Verdict {
  /** Undefined if it has verified nothing that this App may take. */
  verified: SourceRevision | undefined;
  failed: readonly string[];
}

export interface Choices {
  /** From `offeredBy`. */
  offered: SourceRevision | undefined;
  /** What the App runs. */
  deployed: SourceRevision | undefined;
  byHand: PromotedRevision | undefined;
}

/** The oldest of the stages' newest revisions. A stage that is further on may have skipped it, but not failed on it. */
export function offeredBy(verdicts: readonly Verdict[]): SourceRevision | undefined {
  const revisions = verdicts.flatMap(({ verified }) => verified ?? []);
  if (revisions.length < verdicts.length) return undefined;
  const [oldest] = revisions.sort((a, b) => a.seen - b.seen);
  return oldest && !verdicts.some(({ failed }) => failed.includes(oldest.revision)) ? oldest : undefined;
}

/** An App only moves on, unless someone asks for an older revision. Undefined if nothing may be deployed. */
export function chooseRevision({ offered, deployed, byHand }: Choices): SourceRevision | undefined {
  const own = byHand ?? deployed;
  if (offered === undefined || own === undefined || offered.revision === own.revision) return offered ?? own;
  return (byHand ? follows(offered, byHand) : offered.seen > own.seen) ? offered : own;
}

/** A commit id does not say how old it is, so only the head of that time and what came after it count as later. */
function follows({ revision, seen }: SourceRevision, { time, head, passedOver }: PromotedRevision): boolean {
  return !passedOver.includes(revision) && (revision === head || seen > time);
}
