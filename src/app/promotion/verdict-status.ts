// What the status says of an App's verdict. These functions are pure.
import type { ReleaseState } from '../../api/record.ts';
import { timeOf, type AppStatus } from '../../api/status.ts';
import type { Verification, Verified } from '../../api/verdict.ts';
import type { Facts, SourceVersion } from '../decide/facts.ts';
import {
  healthySoakOf,
  isSameVersion,
  isUndoneBy,
  isVerified,
  planResultOf,
  soakEndOf,
  soakOf,
  versionOf,
} from './verdict.ts';

const MAX_FAILED_REVISIONS = 20;

export type VerdictStatus = Pick<AppStatus, 'verified' | 'verification' | 'failedRevisions'>;

/** `reported` is the revision that the current deploy is reported as. */
export function verdictStatusOf(state: ReleaseState, facts: Facts, reported: SourceVersion | undefined): VerdictStatus {
  const verified = verifiedOf(state, facts.status, reported);
  const passed = new Set(verified?.sources.map(({ revision }) => revision));
  const failed = new Set([...failuresOf(state, facts, reported), ...(facts.status.failedRevisions ?? [])]);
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
  const { revision } = soak.version;
  const plan = `the plan ${facts.spec.promotion?.plan}`;
  if (planResultOf(soak, facts) === 'Failed') {
    const message = `${plan} failed. Push a fix, or try it again with towline run`;
    return { revision, state: 'Failed', message };
  }
  if (soak.since === undefined) {
    return { revision, state: 'Failed', message: 'the App is not Ready. The soak starts again once it is' };
  }
  const end = soakEndOf(soak, facts);
  if (facts.now < end) {
    return { revision, state: 'Soaking', until: timeAfter(end), message: `it soaks until ${timeAfter(end)}` };
  }
  const deadline = soak.plan?.result ? undefined : soak.plan?.deadline;
  const until = deadline === undefined ? undefined : timeAfter(deadline);
  return { revision, state: 'AwaitingPlan', until, message: `${plan} has yet to succeed` };
}

/**
 * A commit that leaves the render as it is inherits the verdict. Only the status notes that, since a commit to a
 * monorepo would otherwise rewrite the record of every App.
 */
function verifiedOf(state: ReleaseState, status: AppStatus, reported: SourceVersion | undefined): Verified | undefined {
  if (state.verified === undefined) return undefined;
  const known = status.verified?.number === state.verified.number ? status.verified : state.verified;
  // A rollback is reported as the revision that its target was rendered from, which later commits have followed.
  const heir = isVerified(state) && state.hold === undefined ? versionOf(reported) : undefined;
  return heir === undefined || isSameVersion(heir, known) ? known : { ...known, ...heir };
}

/** The revisions, source by source, that the App has failed on or is rolled back from now. */
function failuresOf(state: ReleaseState, facts: Facts, reported: SourceVersion | undefined): string[] {
  const { deploys = [] } = state;
  const [deploy] = deploys;
  const { newest, status } = facts;
  const soak = soakOf(state);
  const hasFailed = deploy?.phase === 'Failed' || (soak !== undefined && !healthySoakOf(state, facts));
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
