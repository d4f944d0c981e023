// Where each source of an App with `promotion.from` stands. These functions read nothing.
import { digestOf } from '../../api/json.ts';
import type { PromotedRevision, PromotionRecord } from '../../api/promotion.ts';
import type { ReleaseState } from '../../api/record.ts';
import type { AppSpec } from '../../api/spec/app.ts';
import type { AppStatus } from '../../api/status.ts';
import type { SourceRevision } from '../../api/verdict.ts';
import { fieldOf } from '../../fetch/sources.ts';
import { chooseRevision, offeredBy, type Choices, type Verdict } from './choose.ts';
import { pinnableSourcesOf, type PinnableSource, type PinnedRevision } from './sources.ts';
import type { Stage } from './stages.ts';
import { isVerified, knownVerdictOf, soakOf } from './verdict.ts';

export interface StageVerdict extends Verdict {
  stage: Stage;
  /** What the stage has verified of the source, whether or not this App may take it. */
  found: SourceRevision | undefined;
}

/** A source that does not follow its own head. */
export interface Standing extends Choices {
  own: PinnableSource;
  verdicts: StageVerdict[];
}

/**
 * A source stays common until `promotion.from` is edited, so that pointing an earlier stage at a fork lets no unverified
 * commit through.
 */
export function commonSourcesOf(
  spec: AppSpec,
  stages: readonly Stage[],
  { promotion }: ReleaseState,
): NonNullable<PromotionRecord['common']> {
  const from = digestOf(spec.promotion?.from).slice(0, 12);
  const before = promotion?.common?.from === from ? promotion.common.sources : [];
  const isCommon = (source: string): boolean =>
    before.includes(source) || stages.some(({ common }) => common?.has(source));
  return { from, sources: [...new Set(pinnableSourcesOf(spec).map(({ source }) => source))].filter(isCommon) };
}

/** A stage whose sources are not known may have any of this App's, so all of them wait for it. */
export async function standingsOf(
  spec: AppSpec,
  stages: readonly Stage[],
  state: ReleaseState,
  status: AppStatus,
): Promise<Standing[]> {
  const { sources: common } = commonSourcesOf(spec, stages, state);
  const all = pinnableSourcesOf(spec);
  const running = deployedRevisionsOf(spec, state, status);
  const standings: Standing[] = [];
  for (const own of all) {
    const { source, field } = own;
    const having = stages.filter((stage) => stage.common?.has(source) ?? true);
    if (having.length === 0 && !common.includes(source)) continue;
    // An App may name one repository twice, such as with two branches. The entries are then paired in order.
    const position = all.filter((other) => other.source === source).indexOf(own);
    const ofSource = (revisions: readonly SourceRevision[]): SourceRevision[] => {
      const matching = revisions.filter((other) => other.source === source);
      return [...matching.slice(position), ...matching.slice(0, position)];
    };
    const verdicts: StageVerdict[] = [];
    for (const stage of having.length > 0 ? having : stages) {
      const found = ofSource(stage.verified);
      verdicts.push({ stage, found: found[0], verified: await firstOf(found, own.accepts), failed: stage.failed });
    }
    const byHand = state.promotion?.byHand?.filter((other) => other.field === field && other.source === source) ?? [];
    standings.push({
      own,
      verdicts,
      offered: offeredBy(verdicts),
      deployed: await firstOf(ofSource(running), own.keeps ?? own.accepts),
      byHand: own.hasRange ? await firstOf(byHand, own.accepts) : byHand[0],
    });
  }
  return standings;
}

export function withPromoted(standings: readonly Standing[], promoted: readonly PromotedRevision[]): Standing[] {
  return standings.map((standing) => ({
    ...standing,
    byHand: promoted.find(({ field }) => field === standing.own.field) ?? standing.byHand,
  }));
}

/** A source of which nothing may be deployed has no pin. */
export function pinsOf(standings: readonly Standing[]): PinnedRevision[] {
  return standings.flatMap((standing) => {
    const chosen = chooseRevision(standing);
    return chosen ? { ...chosen, field: standing.own.field } : [];
  });
}

/** The soak or the verdict knows of later commits that left the render as it was, so those cost no write of their own. */
function deployedRevisionsOf(spec: AppSpec, state: ReleaseState, status: AppStatus): readonly SourceRevision[] {
  const [deploy] = state.deploys ?? [];
  if (deploy === undefined) return [];
  const verdict = knownVerdictOf(state, status);
  const { sources } = soakOf(state)?.version ?? (isVerified(state) ? verdict : undefined) ?? deploy;
  if (sources !== undefined) return sources;
  // A deploy from before there were promotions has only its revision, with one part for each entry of `spec.fetch`.
  const isApplied = status.appliedDigest === deploy.release;
  const parts = ((isApplied ? status.appliedRevision : undefined) ?? deploy.revision).split(',');
  const fields = parts.length === spec.fetch.length ? spec.fetch.map((entry, index) => fieldOf(entry, index)) : [];
  return pinnableSourcesOf(spec).flatMap(({ field, source }) => {
    const revision = parts[fields.indexOf(field)];
    return revision === undefined ? [] : { source, revision, seen: Date.parse(deploy.time) };
  });
}

async function firstOf<T>(items: readonly T[], test: (item: T) => Promise<boolean>): Promise<T | undefined> {
  for (const item of items) if (await test(item)) return item;
  return undefined;
}
