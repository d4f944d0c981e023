import { specDigestOf } from '../../api/app.ts';
import { parseDuration } from '../../api/duration.ts';
import type { Deploy, ReleaseState } from '../../api/record.ts';
import { applyOptionsOf } from '../../api/spec/deploy.ts';
import { timeOf } from '../../api/status.ts';
import { DEPLOY_SLOTS, isUnfinished } from '../../apply/hooks/progress.ts';
import { sameFilesAs } from '../gates/hold.ts';
import { canReturnTo, trimmed } from '../history.ts';
import { isPromotedByHand } from '../promotion/state.ts';
import type { Candidate, Facts } from './facts.ts';

type NewDeploy = Omit<Deploy, 'number' | 'phase' | 'time' | 'timeoutFrom'>;

export function beginRelease(state: ReleaseState, candidate: Candidate, facts: Facts): ReleaseState {
  const { id: release, kind, revision, files, inputs, externalInputs, change, releaseRevision, renderedAs } = candidate;
  const recipe = specDigestOf(facts.app.spec);
  const deploy = {
    kind,
    revision,
    release,
    recipe,
    versions: candidate.versions,
    objects: candidate.objects,
    images: candidate.images,
    sameFilesAs: sameFilesAs(candidate, state, facts),
    sources: candidate.sources,
    statedInputs: candidate.statedInputs,
    promotedByHand: isPromotedByHand(facts) || undefined,
    adopts: applyOptionsOf(facts.spec).adopt || undefined,
    files,
    inputs,
    externalInputs,
    change,
    releaseRevision,
    renderedAs,
  };
  return { ...begin(state, deploy, facts), hold: undefined };
}

/** For new inputs that render the same: they are recorded on the current deploy, and a hold ends. */
export function keepRelease(state: ReleaseState, candidate: Candidate, { app, spec }: Facts): ReleaseState {
  const { id: release, inputs, statedInputs, externalInputs, versions, objects, images } = candidate;
  const [deploy] = state.deploys ?? [];
  // For some Apps `files` changes with every commit, which is not worth a write.
  const files = deploy?.inputs === inputs && !images ? deploy.files : candidate.files;
  const identity = { release, recipe: specDigestOf(app.spec), versions, files, inputs, externalInputs, objects };
  const adopts = applyOptionsOf(spec).adopt || undefined;
  return {
    ...withCurrentDeploy(state, { ...identity, statedInputs, images, adopts }),
    hold: undefined,
    forced: undefined,
  };
}

export function beginRollback(state: ReleaseState, facts: Facts): ReleaseState {
  const { deploys = [], hold } = state;
  const target = deploys.find(({ number }) => number === hold?.dueRollback);
  if (target === undefined || hold === undefined) throw new Error('no rollback is due');
  const deploy: NewDeploy = {
    ...target,
    kind: 'rollback',
    rollbackTo: target.rollbackTo ?? target.number,
    releaseRevision: (deploys[0]?.releaseRevision ?? 0) + 1,
    timeoutStoppedAt: undefined,
    isSourceDown: undefined,
    cannotRollBack: undefined,
    promotedByHand: undefined,
  };
  return { ...begin(state, deploy, facts), hold: { ...hold, dueRollback: undefined } };
}

export function withCurrentDeploy(state: ReleaseState, change: Partial<Deploy>): ReleaseState {
  return {
    ...state,
    deploys: state.deploys?.map((deploy, index) => (index === 0 ? { ...deploy, ...change } : deploy)),
  };
}

export function deadlineOf({ timeoutFrom, timeoutStoppedAt }: Deploy, { spec }: Pick<Facts, 'spec'>): number {
  return timeoutStoppedAt === undefined ? timeoutFrom + parseDuration(applyOptionsOf(spec).timeout) : Infinity;
}

/** A paused App finishes the deploy that is under way, and keeps trying a rollback until that has succeeded. */
export function goesOnWhilePaused({ deploys: [deploy] = [], hold }: ReleaseState): boolean {
  return deploy?.phase === 'Progressing' || (deploy?.phase === 'Failed' && hold !== undefined);
}

function begin(state: ReleaseState, fields: NewDeploy, { now, status }: Facts): ReleaseState {
  const { deploys = [], runs = {} } = state;
  const number = 1 + Math.max(0, ...[...deploys, ...(status.history ?? [])].map((earlier) => earlier.number ?? 0));
  const deploy: Deploy = { ...fields, number, phase: 'Progressing', time: timeOf(new Date(now)), timeoutFrom: now };
  // The hooks' progress carries over only if the objects are the same, as when only a setting has changed.
  const isSameKind = deploy.kind === deploys[0]?.kind || deploys[0]?.phase === 'Deployed';
  const isSameChange = deploy.kind !== 'rollback' && isSameKind && runs.pre?.id === deploy.change;
  const kept = Object.entries(runs).filter(([slot]) => isSameChange || !DEPLOY_SLOTS.some((other) => other === slot));
  const [last] = deploys;
  const mayHaveRunningHook =
    last?.change !== undefined &&
    (last.phase !== 'Deployed' || deploy.kind === 'rollback' || isUnfinished(runs.failure));
  return {
    ...state,
    ...(((mayHaveRunningHook && !isSameChange) || isUnfinished(runs.plan)) && { hasAbandonedRun: true }),
    deploys: trimmed([deploy, ...deploys], canReturnTo),
    runs: kept.length > 0 ? Object.fromEntries(kept) : undefined,
    forced: undefined,
  };
}
