import type { Cause } from '../../api/cause.ts';
import { clip } from '../../api/clip.ts';
import { describeFailure, type FailureDetails } from '../../api/failure.ts';
import { describeObject } from '../../api/object.ts';
import {
  commitOf,
  phaseConditionOf,
  timeOf,
  type AppStatus,
  type Commit,
  type Component,
  type Condition,
  type HistoryEntry,
  type Phase,
} from '../../api/status.ts';
import type { Redact } from '../../apply/redact.ts';
import { nextHistory } from './history.ts';
import { statusLine } from './line.ts';
import { listsOf, type SeenLists } from './lists.ts';
import { cleanCommit, printable } from './text.ts';

const MAX_MESSAGE_LENGTH = 2000;
const MAX_LINE_LENGTH = 240;
const MAX_NAME_LENGTH = 253;

export type Outcome =
  | { phase: 'Reconciling' | 'Deleting'; reason: string; message: string }
  | { phase: 'ReconcileSucceeded'; digest?: string }
  | { phase: 'ReconcileFailed' | 'DeleteFailed'; failure: FailureDetails }
  /** The App is paused or canceled, and the last result stands. */
  | { phase: 'Unchanged' };

/** What a run has to say. Whatever it leaves out stays as it was. */
export interface Report extends SeenLists {
  outcome: Outcome;
  halted?: 'Paused' | 'Canceled';
  revision?: string;
  commit?: Commit;
  images?: string[];
  causes?: Cause[];
  /** The newest revision of the sources, which may be held back. */
  newest?: { revision?: string; commit?: Commit };
  promotedByHand?: boolean;
  promotion?: Pick<AppStatus, 'verified' | 'verification' | 'failedRevisions' | 'promotion'>;
  /** The number of the deploy that `outcome` tells of. */
  number?: number;
  rollbackTo?: number;
  /** The report answers a sync request that the record could not. */
  answersSync?: boolean;
}

export interface StatusUpdate extends Report {
  generation: number;
  holdAndRequests?: Pick<AppStatus, 'hold' | 'requests'>;
}

type Verdict = Pick<Condition, 'reason' | 'message'>;
type PhaseVerdict = Verdict & { type: Phase; stalled: boolean };

/**
 * The only place where status is made. The same update gives an equal status, which is then not written.
 * `redactInputs` need only know the secrets that the render read, since no other can be behind an object's name.
 */
export function nextStatus(
  previous: AppStatus,
  seen: StatusUpdate,
  redact: Redact,
  now: Date,
  redactInputs: Redact = redact,
): AppStatus {
  const time = timeOf(now);
  const clean = (text: string): string => printable(redact(text), MAX_MESSAGE_LENGTH);
  const { outcome, generation } = seen;
  const pending = seen.pending && { ...seen.pending, commit: cleanCommit(seen.pending.commit, redactInputs) };
  const attemptedCommit =
    seen.revision === undefined ? previous.attemptedCommit : cleanCommit(seen.commit, redactInputs);
  const succeeded = outcome.phase === 'ReconcileSucceeded';
  const status: AppStatus = {
    ...previous,
    ...seen.holdAndRequests,
    ...seen.promotion,
    ...listsOf(previous, { ...seen, pending }, clean, (name) => printable(redactInputs(name), MAX_NAME_LENGTH)),
    observedGeneration: generation,
    attemptedRevision: seen.revision ?? previous.attemptedRevision,
    appliedRevision: (succeeded ? seen.revision : undefined) ?? previous.appliedRevision,
    attemptedCommit,
    appliedCommit: succeeded && seen.revision !== undefined ? attemptedCommit : previous.appliedCommit,
    appliedDigest: (succeeded ? outcome.digest : undefined) ?? previous.appliedDigest,
  };
  if (status.hold) {
    const { heldBack } = status.hold;
    const newest = seen.newest?.revision === heldBack ? cleanCommit(seen.newest.commit, redactInputs) : undefined;
    status.hold = { ...status.hold, heldBackCommit: newest ?? commitOf(previous, heldBack) };
  }
  const phase = phaseOf(previous, seen, status, clean);
  const ready = readinessOf(phase, status);
  const condition = (type: string, holds: boolean, { reason, message }: Verdict): Condition => {
    const old = previous.conditions?.find((other) => other.type === type);
    const value = holds ? 'True' : 'False';
    const lastTransitionTime = old?.status === value ? old.lastTransitionTime : time;
    return { type, status: value, reason, message, observedGeneration: generation, lastTransitionTime };
  };
  status.conditions = [
    condition(phase.type, true, phase),
    condition('Ready', ready.holds, ready),
    ...(phase.stalled ? [condition('Stalled', true, phase)] : []),
  ];
  status.usefulErrorMessage = phase.type.endsWith('Failed') ? phase.message : undefined;
  status.friendlyDescription = clip(
    statusLine(phase, troubleOf(ready, status), status, seen.halted).replace(/[\s\p{Cc}]+/gu, ' '),
    MAX_LINE_LENGTH,
  );
  status.history = historyOf(previous, status, seen, time);
  return JSON.parse(JSON.stringify(status)) as AppStatus;
}

function phaseOf(
  previous: AppStatus,
  { outcome, halted }: StatusUpdate,
  status: AppStatus,
  clean: Redact,
): PhaseVerdict {
  switch (outcome.phase) {
    case 'Reconciling':
    case 'Deleting':
      return { type: outcome.phase, reason: asReason(outcome.reason), message: clean(outcome.message), stalled: false };
    case 'ReconcileSucceeded':
      return {
        type: outcome.phase,
        reason: 'Deployed',
        message: `deployed ${status.appliedRevision ?? ''}`,
        stalled: false,
      };
    case 'ReconcileFailed':
    case 'DeleteFailed': {
      const { reason, terminal = false } = outcome.failure;
      return {
        type: outcome.phase,
        reason: asReason(reason),
        message: clean(describeFailure(outcome.failure)),
        stalled: terminal,
      };
    }
    case 'Unchanged': {
      const last = phaseConditionOf(previous);
      if (last === undefined || last.type === 'Reconciling') {
        return { type: 'Reconciling', reason: halted ?? 'Pending', message: 'no run is under way', stalled: false };
      }
      const stalled = previous.conditions?.some(({ type }) => type === 'Stalled') ?? false;
      return { type: last.type as Phase, reason: last.reason, message: last.message, stalled };
    }
  }
}

/** A reason may be passed on from a server, and readers of conditions expect one CamelCase word. */
function asReason(text: string): string {
  return /^[A-Z][A-Za-z0-9]{0,127}$/.test(text) ? text : 'Unknown';
}

function readinessOf(phase: PhaseVerdict, { components = [] }: AppStatus): Verdict & { holds: boolean } {
  if (phase.type !== 'ReconcileSucceeded') return { ...phase, holds: false };
  const worst = components.find(({ health }) => health !== 'Healthy');
  if (worst === undefined) return { holds: true, reason: 'Healthy', message: 'all objects are healthy' };
  return { holds: false, reason: 'Unhealthy', message: describeNotice(worst) };
}

export function describeNotice({ kind, namespace = '', name, message = '' }: Omit<Component, 'health'>): string {
  return `${describeObject({ kind, namespace, name })}: ${message}`;
}

function troubleOf(ready: Verdict & { holds: boolean }, status: AppStatus): string | undefined {
  const { drifted: [drifted] = [], deferred: [deferred] = [] } = status;
  if (!ready.holds) return `unhealthy: ${ready.message}`;
  if (drifted !== undefined) return `drifted: ${describeNotice(drifted)}`;
  return deferred && `a delete waits: ${describeNotice(deferred)}`;
}

function historyOf(
  previous: AppStatus,
  status: AppStatus,
  seen: StatusUpdate,
  time: string,
): HistoryEntry[] | undefined {
  const { outcome, revision, images, causes, promotedByHand, generation, number, rollbackTo } = seen;
  if (revision === undefined || !(outcome.phase === 'ReconcileSucceeded' || outcome.phase === 'ReconcileFailed'))
    return previous.history;
  const reason = outcome.phase === 'ReconcileFailed' ? asReason(outcome.failure.reason) : undefined;
  const result = reason === undefined ? 'Succeeded' : 'Failed';
  const ended = {
    number,
    rollbackTo,
    revision,
    commit: status.attemptedCommit,
    images,
    causes,
    promotedByHand,
    generation,
    result,
    reason,
    time,
  } as const;
  return nextHistory(previous, ended);
}
