// What the status says of an App's verdict. These functions are pure.
import { clip } from '../../api/clip.ts';
import type { ReleaseState } from '../../api/record.ts';
import { timeOf, type AppStatus, type Component } from '../../api/status.ts';
import type { Verification, Verified } from '../../api/verdict.ts';
import { haltOf, type Facts, type SourceVersion } from '../decide/facts.ts';
import {
  healthySoakOf,
  isUndoneBy,
  isVerified,
  knownVerdictOf,
  movedOn,
  planResultOf,
  soakEndOf,
  soakOf,
  versionOf,
} from './verdict.ts';

const MAX_FAILED_REVISIONS = 20;
const MAX_CAUSE_LENGTH = 300;

export type VerdictStatus = Pick<AppStatus, 'verified' | 'verification' | 'failedRevisions'>;

/** `reported` is the revision that the current deploy is reported as. */
export function verdictStatusOf(
  state: ReleaseState,
  facts: Facts,
  reported: SourceVersion | undefined,
  components: readonly Component[] = [],
): VerdictStatus {
  const verified = verifiedOf(state, facts, reported);
  const passed = new Set(verified?.sources.map(({ revision }) => revision));
  const failed = new Set([...failuresOf(state, facts, reported, components), ...(facts.status.failedRevisions ?? [])]);
  const failedRevisions = [...failed].filter((revision) => !passed.has(revision)).slice(0, MAX_FAILED_REVISIONS);
  return {
    verified,
    verification: verificationOf(state, facts),
    failedRevisions: failedRevisions.length > 0 ? failedRevisions : undefined,
  };
}

function verificationOf(state: ReleaseState, facts: Facts): Verification | undefined {
  const soak = soakOf(state);
  if (soak === undefined) return undefined;
  const version = { revision: soak.version.revision, images: soak.version.images };
  const plan = `the plan ${facts.spec.promotion?.plan}`;
  if (planResultOf(soak, facts) === 'Failed') {
    return { ...version, state: 'Failed', message: `${plan} failed${explainPlanFailure(state)}` };
  }
  if (soak.since === undefined) {
    const cause = `the App is not Ready${haltOf(facts.app) ? ', or has drifted' : ''}`;
    return { ...version, state: 'Failed', message: `${cause}. The soak starts again once that is over` };
  }
  const end = soakEndOf(soak, facts);
  if (facts.now < end) {
    return { ...version, state: 'Soaking', until: timeAfter(end), message: `it soaks until ${timeAfter(end)}` };
  }
  const deadline = soak.plan?.result ? undefined : soak.plan?.deadline;
  const until = deadline === undefined ? undefined : timeAfter(deadline);
  return {
    ...version,
    state: 'AwaitingPlan',
    until,
    message: `${plan} has yet to succeed${until ? `, by ${until}` : ''}`,
  };
}

/** A failure without a key is not that of a step, as when the App has no such plan. */
function explainPlanFailure({ runs, soak }: ReleaseState): string {
  const failure = runs?.plan?.attempt === soak?.plan?.attempt ? runs?.plan?.failure : undefined;
  if (failure?.key === '') return `: ${clip(failure.cause, MAX_CAUSE_LENGTH).replace(/\.$/, '')}`;
  return '. Push a fix, or run it again';
}

/**
 * A commit that leaves the render as it is inherits the verdict. Only the status notes that, since a commit to a
 * monorepo would otherwise rewrite the record of every App.
 */
function verifiedOf(state: ReleaseState, facts: Facts, reported: SourceVersion | undefined): Verified | undefined {
  const known = knownVerdictOf(state, facts.status);
  if (known === undefined) return undefined;
  // A rollback is reported as the revision that its target was rendered from, which later commits have followed.
  const heir = isVerified(state) && state.hold === undefined ? versionOf(reported) : undefined;
  return { ...known, ...(heir && movedOn(known, heir, state, facts)) };
}

/** The revisions, source by source, that the App has failed on or is rolled back from now. */
function failuresOf(
  state: ReleaseState,
  facts: Facts,
  reported: SourceVersion | undefined,
  components: readonly Component[],
): string[] {
  const { deploys = [] } = state;
  const [deploy] = deploys;
  const { newest, status } = facts;
  const soak = soakOf(state);
  // Under `wait: false`, an object that fails does not fail the deploy.
  const isBroken = !isVerified(state) && components.some(({ health }) => health === 'Failed');
  const hasFailed = deploy?.phase === 'Failed' || isBroken || (soak !== undefined && !healthySoakOf(state, facts));
  const undone = [...deploys, status.verified ?? []]
    .flat()
    .filter(({ number }) => deploy && isUndoneBy(deploy, number));
  const unrendered = newest && 'failure' in newest && newest.failure.terminal ? newest : undefined;
  const versions = [unrendered, hasFailed ? (versionOf(reported) ?? soak?.version ?? deploy) : undefined, ...undone];
  return versions.flatMap((version) => version?.sources?.map(({ revision }) => revision) ?? []);
}

/** Rounds up to the second, so that nobody is told of a time at which the wait is not over. */
function timeAfter(ms: number): string {
  return timeOf(new Date(Math.ceil(ms / 1000) * 1000));
}
