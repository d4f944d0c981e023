import { releaseKey, type AdoptedRelease, type HelmReleaseStatus } from '../api/helm-release.ts';
import type { AppStatus } from '../api/status.ts';
import type { ApplyContext } from '../apply/context.ts';
import { failureOf, lacksRight } from '../apply/failures.ts';
import { retire } from '../apply/helm-release/retire.ts';
import { RETIRED } from '../apply/helm-release/storage.ts';
import type { ApplyRequest } from '../apply/object/task.ts';
import { ApiError } from '../kube/errors.ts';
import type { Observation } from './observe/observe.ts';
import type { Run } from './run.ts';

const NOT_DEPLOYED = "the App's deploy has not succeeded yet.";

/** The last attempt to retire the records. */
export interface RetireAttempt {
  /** Names the deploy and the sync request that it came after. A new one of either calls for another attempt at once. */
  after: string;
  dueAt: number;
  /** Why each record that is still active stayed so, by `releaseKey`. */
  obstacles: ReadonlyMap<string, string | undefined>;
}

/** Retires the records of the Helm releases that the App has taken over, as far as that is safe yet. */
export async function retireHelmReleases(
  { context, target }: Observation,
  request: ApplyRequest | undefined,
): Promise<{ helmReleases?: HelmReleaseStatus[]; dueAt: number }> {
  const { store } = context;
  const { deploys: [deploy] = [], answered, helmReleases = [] } = store.record;
  const open = helmReleases.filter(({ outcome }) => outcome === undefined);
  if (open.length === 0 || deploy?.phase !== 'Deployed' || request === undefined || request.mode === 'none') {
    target.retireAttempt = undefined;
    const why = deploy?.phase === 'Deployed' ? 'the App is paused, canceled or waiting for its source.' : NOT_DEPLOYED;
    return { helmReleases: store.record.helmReleases?.map((release) => statusOf(release, why)), dueAt: Infinity };
  }

  const after = `${deploy.number} ${answered?.sync?.[0]}`;
  if (target.retireAttempt?.after !== after || Date.now() >= target.retireAttempt.dueAt) {
    const obstacles = new Map<string, string | undefined>();
    for (const release of open) obstacles.set(releaseKey(release), await attempt(context, request, release));
    await store.flush();
    target.retireAttempt = { after, dueAt: Date.now() + context.syncPeriodMs, obstacles };
  }
  const { obstacles, dueAt } = target.retireAttempt;
  const statuses = store.record.helmReleases?.map((release) => statusOf(release, obstacles.get(releaseKey(release))));
  return { helmReleases: statuses, dueAt };
}

/** Emits an Event for each record that is retired, or stays active for a new reason. */
export function announceHelmReleases(run: Run, before: AppStatus, after: AppStatus): void {
  for (const { record, message } of after.helmReleases ?? []) {
    if (message.endsWith(NOT_DEPLOYED) || before.helmReleases?.some((old) => old.message === message)) continue;
    run.event(record === 'Active' ? 'Warning' : 'Normal', `HelmRecord${record}`, message);
  }
}

/** A refused request keeps the record active, and fails no deploy. */
function attempt(context: ApplyContext, request: ApplyRequest, release: AdoptedRelease): Promise<string | undefined> {
  return retire(context, request.release.plan, release).catch((error: unknown) => {
    if (!(error instanceof ApiError)) throw error;
    const { cause } = failureOf(error, 'apply', '', { group: '', kind: 'Secret' }).details;
    return `${cause}. ${lacksRight(error) ? 'Grant that account the right.' : 'It is tried again.'}`;
  });
}

function statusOf(release: AdoptedRelease, obstacle = 'it has not been checked yet.'): HelmReleaseStatus {
  const { name, namespace, storageNamespace = namespace, outcome: record = 'Active' } = release;
  const subject = `record of the release ${releaseKey(release)}`;
  const messages = {
    Active: `Helm's ${subject} is still active, so uninstalling it would delete the App's objects: ${obstacle}`,
    Retired: `Helm's ${subject} was moved to the Secrets ${storageNamespace}/${RETIRED}sh.helm.release.v1.${name}.v*, so uninstalling it deletes nothing`,
    NotFound: `Helm has no ${subject} in a Secret or a ConfigMap, so there is none to retire`,
  };
  return { name, namespace, record, message: messages[record] };
}
