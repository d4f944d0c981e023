import { specDigestOf } from '../../api/app.ts';
import { describeFailure, type FailureDetails } from '../../api/failure.ts';
import type { Deploy, ReleaseState } from '../../api/record.ts';
import { phaseConditionOf, type Pending, type PlanStatus } from '../../api/status.ts';
import type { ApplyResult } from '../../apply/apply-release.ts';
import { planNameOf } from '../../apply/hooks/marks.ts';
import { changeCauses } from '../causes/causes.ts';
import type { Decision } from '../decide/decide.ts';
import { haltOf, type Facts, type SourceVersion } from '../decide/facts.ts';
import { whyPlanWaits } from '../decide/plans.ts';
import { openRequestOf } from '../decide/requests.ts';
import { promotionStatusOf } from '../promotion/status.ts';
import { verdictStatusOf } from '../promotion/verdict-status.ts';
import type { Outcome, Report } from '../status/status.ts';

const ROLLED_BACK_HINT = 'Push a fix, or resume the App to try it again.';

/** What the status says after a run. `outcome` is that of the current deploy, if its release could be loaded. */
export function reportsOf(
  state: ReleaseState,
  facts: Facts,
  decision: Decision,
  outcome: Outcome | undefined,
  result: ApplyResult | undefined,
): Report[] {
  const [deploy] = state.deploys ?? [];
  const { version, wait, mode } = decision;
  const changes = wait && facts.newest?.inputList ? changeCauses(state, facts) : [];
  const causes = changes.length > 0 ? changes : undefined;
  const common = {
    halted: haltOf(facts.app),
    pending: wait?.pending ? { ...wait.pending, causes } : pendingPruneOf(version, result),
    newest: facts.newest,
    generated: facts.generated,
    promotion: {
      ...verdictStatusOf(state, facts, version, result?.components),
      promotion: promotionStatusOf(state, facts),
    },
    components: result?.components,
    drifted: result?.drifted,
    deferred: result?.deferred,
    skippedFiles: version?.skippedFiles,
    plan: waitingPlanOf(state, facts) ?? result?.plan,
    plans: result?.plans,
  };
  const ofDeploy = outcome && {
    ...common,
    outcome,
    revision: version?.revision,
    commit: version?.commit,
    images: version?.images,
    causes: deploy?.causes,
    promotedByHand: deploy?.promotedByHand,
    number: deploy?.number,
    rollbackTo: deploy?.rollbackTo,
  };
  if (common.halted && facts.lostRender && !outcome) return [unknownHealthReport(facts, facts.lostRender)];
  const other = common.halted
    ? outcomeWhileHalted(state, facts, decision, outcome)
    : overridingOutcome(state, facts, decision, outcome);
  if (other === undefined) return ofDeploy ? [ofDeploy] : [];

  const newest = wait && facts.newest;
  const overriding = {
    ...common,
    outcome: other,
    revision: newest?.revision,
    commit: newest?.commit,
    images: newest?.images,
    causes,
  };
  // A deploy that has ended belongs in the history, even if the status then reports a wait or a source's error.
  return ofDeploy && deploy && mode === 'all' && isMissingFromHistory(deploy, facts)
    ? [ofDeploy, overriding]
    : [overriding];
}

/** What the App reports in place of the current deploy's outcome, if anything. */
function overridingOutcome(
  state: ReleaseState,
  facts: Facts,
  { wait, mode }: Decision,
  outcome: Outcome | undefined,
): Outcome | undefined {
  // A rollback is reported until it has succeeded. So is any deploy, while the next release only waits for a person.
  const isBusy = outcome !== undefined && outcome.phase !== 'ReconcileSucceeded' && mode === 'all';
  if (isBusy && (state.hold !== undefined || wait?.pending !== undefined)) return undefined;
  if (wait?.failure !== undefined) return { phase: 'ReconcileFailed', failure: wait.failure };
  // An App stays Ready while a commit waits for approval or a window, but not while its own spec does.
  if (wait !== undefined && !(wait.pending && isSpecDeployed(state, facts))) {
    return { phase: 'Reconciling', reason: wait.reason, message: wait.message ?? '' };
  }
  if (facts.lostRender && !outcome) return { phase: 'ReconcileFailed', failure: facts.lostRender };
  return rolledBackOutcome(state);
}

/** A paused or canceled App keeps its last result, but claims nothing of a spec that was never deployed. */
function outcomeWhileHalted(
  state: ReleaseState,
  facts: Facts,
  { wait, mode }: Decision,
  outcome: Outcome | undefined,
): Outcome | undefined {
  const reason = haltOf(facts.app) ?? '';
  if (wait !== undefined) return { phase: 'Reconciling', reason: wait.reason, message: wait.message ?? '' };
  if (mode === 'all' && outcome?.phase !== 'ReconcileSucceeded') return undefined;
  const hasNewSpec = state.hold ? state.hold.recipe !== specDigestOf(facts.app.spec) : !isSpecDeployed(state, facts);
  if (hasNewSpec) return { phase: 'Reconciling', reason, message: 'the spec is not deployed until the App is resumed' };
  if (mode === 'all') return rolledBackOutcome(state);
  const isDeployed = state.deploys?.[0]?.phase === 'Deployed' && outcome?.phase === 'ReconcileSucceeded';
  const stillSaysReconciling = isDeployed && (phaseConditionOf(facts.status)?.type ?? 'Reconciling') === 'Reconciling';
  return stillSaysReconciling ? rolledBackOutcome(state) : { phase: 'Unchanged' };
}

/** For a paused or canceled App whose objects cannot be read. It keeps a failure, but is no longer reported as deployed. */
export function unknownHealthReport({ app, status }: Pick<Facts, 'app' | 'status'>, failure: FailureDetails): Report {
  const halted = haltOf(app);
  const message = `its health cannot be followed: ${describeFailure(failure)}`;
  const components = status.components?.map((item) => ({ ...item, health: 'Progressing' as const, message }));
  const hasFailed = phaseConditionOf(status)?.type === 'ReconcileFailed';
  return {
    halted,
    components,
    outcome: hasFailed ? { phase: 'Unchanged' } : { phase: 'Reconciling', reason: halted ?? '', message },
  };
}

/** An App that the agent rolled back has still failed, since what its spec asks for is not deployed. */
function rolledBackOutcome({ hold }: ReleaseState): Outcome | undefined {
  if (hold?.failure === undefined) return undefined;
  const failure = { reason: 'RolledBack', cause: hold.failure, hint: ROLLED_BACK_HINT, terminal: true };
  return { phase: 'ReconcileFailed', failure: { stage: 'rollback', ...failure } };
}

function isSpecDeployed({ deploys: [deploy] = [] }: ReleaseState, facts: Facts): boolean {
  return deploy?.recipe === specDigestOf(facts.app.spec) && facts.current !== undefined && !facts.hasChangedSettings;
}

function isMissingFromHistory({ number, phase }: Deploy, { status }: Facts): boolean {
  const result = phase === 'Deployed' ? 'Succeeded' : 'Failed';
  return (
    phase !== 'Progressing' && !status.history?.some((entry) => entry.number === number && entry.result === result)
  );
}

function pendingPruneOf(version: SourceVersion | undefined, result: ApplyResult | undefined): Pending | undefined {
  if (version === undefined || result?.unapprovedPrune === undefined) return undefined;
  return { ...result.unapprovedPrune, revision: version.revision, commit: version.commit, reason: 'AwaitingApproval' };
}

function waitingPlanOf(state: ReleaseState, facts: Facts): PlanStatus | undefined {
  const id = openRequestOf('run', state, facts);
  if (id === undefined) return undefined;
  return { name: planNameOf(id), id, state: 'Pending', message: whyPlanWaits(state, facts), steps: [] };
}
