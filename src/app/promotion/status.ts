// What the status says of an App with `promotion.from`. These functions are pure.
import { clip } from '../../api/clip.ts';
import type { EarlierStage, Pin, PromotionStatus } from '../../api/promotion.ts';
import type { ReleaseState } from '../../api/record.ts';
import { requestOf } from '../../api/requests.ts';
import { shortRevision, shortVersion } from '../../api/wording.ts';
import type { Facts } from '../decide/facts.ts';
import type { PromotionFacts } from './observe.ts';
import type { Stage } from './stages.ts';

const MAX_STAGES_SHOWN = 20;
const MAX_TEXT_LENGTH = 500;

type StatusFacts = Pick<Facts, 'app' | 'promotion' | 'redact'>;

export function promotionStatusOf(state: ReleaseState, facts: StatusFacts): PromotionStatus | undefined {
  const { app, promotion } = facts;
  const refused = state.promotion?.refusal;
  const refusal = refused?.request === requestOf(app, 'promote') ? refused?.message : undefined;
  if (promotion === undefined) return refusal === undefined ? undefined : { refusal };
  const awaited = awaitedStagesOf(promotion);
  const stages = [...new Set([...awaited.keys(), ...promotion.stages])].slice(0, MAX_STAGES_SHOWN);
  const pins = promotion.pins.map(({ field, revision, refs }) => ({ field, revision, refs }));
  return {
    message: promotionWaitOf(facts),
    from: stages.map((stage) => earlierStageOf(stage, facts)),
    pins: pins.length > 0 ? pins : undefined,
    refusal,
  };
}

/** What the App waits for, if anything. */
export function promotionWaitOf(facts: StatusFacts): string | undefined {
  const [first, ...others] = facts.promotion ? awaitedStagesOf(facts.promotion) : [];
  if (first === undefined) return undefined;
  const [{ name, namespace, cluster }, what] = first;
  const app = namespace === facts.app.metadata.namespace ? name : `${namespace}/${name}`;
  const more = others.length > 0 ? ` and ${others.length} more` : '';
  return clean(`waiting for the App ${app}${cluster ? ` in ${cluster}` : ''}${more} to verify ${what}`, facts);
}

/** The stages that keep the App from a revision, each with the text that follows "to verify". */
function awaitedStagesOf(promotion: PromotionFacts): Map<Stage, string> {
  const awaited = promotion.stages.flatMap((stage) => {
    const what = awaitedOf(stage, promotion);
    return what === undefined ? [] : [[stage, what] as const];
  });
  const isStuck = ({ problem, verification }: Stage): number => Number(!!problem || verification?.state === 'Failed');
  return new Map(awaited.sort(([a], [b]) => isStuck(b) - isStuck(a)));
}

function awaitedOf(stage: Stage, { standings, pins }: PromotionFacts): string | undefined {
  const { problem, verification, isHeld, failed } = stage;
  if (problem !== undefined) return `a revision: ${problem}`;
  // The stage may be at work on the App's own revision, after `towline promote`, or on an earlier one, after a rollback.
  const isAsFar = ({ revision }: Pin): boolean | undefined =>
    [verification?.revision, verification?.images].join().includes(revision) || (isHeld && failed.includes(revision));
  const isRunAlready = pins.length === standings.length && pins.every(isAsFar);
  const waits = standings.flatMap(({ own: { field }, verdicts }) => {
    const verdict = verdicts.find((other) => other.stage === stage);
    if (verdict === undefined) return [];
    const { found, verified } = verdict;
    if (found && !verified) {
      return { isMisfit: true, what: `a revision that ${field} allows, which ${shortRevision(found.revision)} is not` };
    }
    const pin = pins.find((other) => other.field === field);
    if (verified === undefined) return isRunAlready ? [] : { what: 'a revision' };
    const [newest = verified] = verdicts.flatMap((other) => other.verified ?? []).sort((a, b) => b.seen - a.seen);
    const isAhead = pin !== undefined && (pin.revision === newest.revision || pin.seen >= newest.seen);
    return newest.revision === verified.revision || isAhead ? [] : { what: shortRevision(newest.revision) };
  });
  const misfit = waits.find((wait) => 'isMisfit' in wait);
  if (misfit || verification === undefined || (isRunAlready && waits.length === 0)) return (misfit ?? waits[0])?.what;
  return `${shortVersion(verification)}: ${verification.message}`;
}

function earlierStageOf(stage: Stage, facts: StatusFacts): EarlierStage {
  const { name, namespace, cluster, uid, verified, verification, problem } = stage;
  return {
    name,
    namespace,
    cluster,
    uid,
    verified: [...new Set(verified.map(({ revision }) => revision))].join() || undefined,
    verification: verification && { ...verification, message: clean(verification.message, facts) },
    problem: problem && clean(problem, facts),
  };
}

function clean(text: string, facts: Pick<Facts, 'redact'>): string {
  return clip(facts.redact(text).replace(/\p{Cc}+/gu, ' '), MAX_TEXT_LENGTH);
}
