// Whether an App has verified the revision that it runs. These functions are pure.
import { parseDuration } from '../../api/duration.ts';
import type { Deploy, ReleaseState, Soak } from '../../api/record.ts';
import { phaseConditionOf, timeOf, type AppStatus } from '../../api/status.ts';
import type { Version, Verified } from '../../api/verdict.ts';
import type { Facts, SourceVersion } from '../decide/facts.ts';

type Settings = Pick<Facts, 'spec'>;

/** A rollback withdraws the verdict that a later deploy than its target has earned. */
export function withdrawVerdict(state: ReleaseState): ReleaseState {
  const { deploys: [deploy] = [], verified } = state;
  const isUndone = deploy?.rollbackTo !== undefined && verified !== undefined && isUndoneBy(deploy, verified.number);
  return isUndone ? { ...state, verified: undefined } : state;
}

/**
 * Starts, breaks or ends the current deploy's soak. `isReady`: the deploy has succeeded, and its objects are healthy.
 * A newer commit that cannot be fetched or rendered says nothing about that, and breaks no soak.
 */
export function judgeDeploy(
  state: ReleaseState,
  facts: Facts,
  reported: SourceVersion | undefined,
  isReady: boolean,
): ReleaseState {
  const [deploy] = state.deploys ?? [];
  if (deploy === undefined || isVerified(state)) return state.soak ? { ...state, soak: undefined } : state;
  const before = soakOf(state);
  const version = versionOf(reported) ?? before?.version ?? versionOf(deploy);
  if (version === undefined || (before === undefined && !isReady)) return state;

  // The agent cannot tell what became of the objects in a cluster that it could not reach.
  const wasDown = phaseConditionOf(facts.status)?.reason === 'ClusterUnreachable';
  const soak: Soak = {
    number: deploy.number,
    version: before ? movedOn(before.version, version, state, facts) : version,
    since: isReady ? ((wasDown ? undefined : before?.since) ?? facts.now) : undefined,
    plan: before?.plan && withResult(before.plan, state),
  };
  if (facts.now < soakEndOf(soak, facts) || planResultOf(soak, facts) !== 'Succeeded') return { ...state, soak };
  const verified = { ...soak.version, number: deploy.number, time: timeOf(new Date(facts.now)) };
  return { ...state, soak: undefined, verified };
}

/** Whether the current deploy has earned its verdict. A rollback to such a deploy need not earn it again. */
export function isVerified({ deploys: [deploy] = [], verified }: ReleaseState): boolean {
  return verified !== undefined && [deploy?.number, deploy?.rollbackTo].includes(verified.number);
}

/** The record's verdict, with the later commits that only the status knows to have inherited it. */
export function knownVerdictOf({ verified }: ReleaseState, status: AppStatus): Verified | undefined {
  return status.verified?.number === verified?.number ? status.verified : verified;
}

/** The soak of the current deploy, from when that was first Ready until it is verified. */
export function soakOf({ deploys: [deploy] = [], soak }: ReleaseState): Soak | undefined {
  return soak?.number === deploy?.number ? soak : undefined;
}

/** The current deploy's soak, unless the App is not Ready or its plan has failed. */
export function healthySoakOf(state: ReleaseState, facts: Settings): Soak | undefined {
  const soak = soakOf(state);
  return soak?.since === undefined || planResultOf(soak, facts) === 'Failed' ? undefined : soak;
}

/** Infinity while the App is not Ready. */
export function soakEndOf({ since = Infinity }: Soak, { spec }: Settings): number {
  return since + parseDuration(spec.promotion?.soak ?? '0s');
}

/** An App that names no plan has none to wait for. Undefined while the plan has yet to start or end. */
export function planResultOf({ plan }: Soak, { spec }: Settings): 'Succeeded' | 'Failed' | undefined {
  const name = spec.promotion?.plan;
  if (name === undefined) return 'Succeeded';
  return plan?.name === name ? plan.result : undefined;
}

export function versionOf(from: SourceVersion | undefined): Version | undefined {
  return from?.sources && { revision: from.revision, images: from.images, sources: from.sources };
}

/**
 * The later version that gives the same render. A restart sees the same revisions anew, which is not worth a write. It
 * does count if a hold has just ended, since the branch or tag has then been moved back to what the App runs.
 */
export function movedOn(known: Version, next: Version, { hold }: ReleaseState, { status }: Facts): Version {
  const textOf = ({ revision, sources }: Version): string =>
    [revision, ...sources.map((one) => [one.source, one.revision, one.refs].join(' '))].join();
  return textOf(known) !== textOf(next) || (status.hold && !hold) ? next : known;
}

export function isUndoneBy({ number, rollbackTo = Infinity }: Deploy, other: number): boolean {
  return rollbackTo < other && other < number;
}

function withResult(plan: NonNullable<Soak['plan']>, { runs }: ReleaseState): Soak['plan'] {
  const run = runs?.plan?.attempt === plan.attempt ? runs.plan : undefined;
  if (run?.failure) return { ...plan, result: 'Failed' };
  return run?.finished ? { ...plan, result: 'Succeeded' } : plan;
}
