import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import { revisionInRequest, type PromotionRecord } from '../../api/promotion.ts';
import type { Access } from '../observe/access.ts';
import type { Run } from '../run.ts';
import { resolvePromote } from './request.ts';
import type { PinnedRevision } from './sources.ts';
import { readStages, type Stage } from './stages.ts';
import { commonSourcesOf, pinsOf, standingsOf, withPromoted, type Standing } from './standing.ts';

/** What an App with `promotion.from` may deploy, and why. */
export interface PromotionFacts {
  stages: readonly Stage[];
  standings: readonly Standing[];
  pins: readonly PinnedRevision[];
  common: PromotionRecord['common'];
  /** No watch reports the next verdict of one of the stages. */
  isPolled: boolean;
  /** The promote request that this run has looked at. Unless it is refused, the pins follow it. */
  request?: { value: string; refusal?: string };
}

/** Undefined for an App without `promotion.from`. `request` is a promote request that has yet to be answered. */
export async function observePromotion(
  run: Run,
  access: Access,
  request?: string,
): Promise<PromotionFacts | undefined> {
  const { spec, target } = access;
  const { record } = target.store;
  const { stages, isPolled } = await readStages(run, access);
  if (stages.length === 0) return undefined;
  const stored = await standingsOf(spec, stages, record, run.cache.status.latest);
  // The value that identifies a request is cut short, and a revision of several sources is longer.
  const revision = revisionInRequest(annotationOf(run.app, ANNOTATION.promote) ?? '');
  const answer = request === undefined ? undefined : await resolvePromote(run, access, stored, revision);
  const standings = answer && 'promoted' in answer ? withPromoted(stored, answer.promoted) : stored;
  const refusal = answer && 'refusal' in answer ? run.refusal(answer.refusal) : undefined;
  return {
    stages,
    standings,
    pins: pinsOf(standings),
    common: commonSourcesOf(spec, stages, record),
    isPolled,
    request: request === undefined ? undefined : { value: request, refusal },
  };
}
