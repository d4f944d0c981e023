import { specDigestOf, type App } from './app.ts';
import type { Deploy, DeployRecord, StoredRecord } from './record.ts';
import { withAnswer } from './requests.ts';

type StoredDeploy = NonNullable<StoredRecord['deploys']>[number];

/** Completes a record of Towline 0.1, which kept the result of a deploy in the status alone. */
export function migrateRecord({ handled, ...stored }: StoredRecord, app: App): DeployRecord {
  const deploys = stored.deploys?.map((deploy) => migrateDeploy(deploy, stored, app));
  const hold = stored.hold && { ...stored.hold, recipe: migrateSpecDigest(stored.hold.recipe, stored, app) };
  let record: DeployRecord = { ...stored, ...migrateRuns(stored), deploys, hold };
  if (stored.answered !== undefined) return record;

  record = withAnswer(record, 'sync', handled?.force);
  record = withAnswer(record, 'rollback', handled?.rollback);
  record = withAnswer(record, 'resume', handled?.resume);
  record = withAnswer(record, 'run', stored.runs?.plan?.id);
  const { rollback: request, refusal: message } = handled ?? {};
  return request && message ? { ...record, refusal: { request, message } } : record;
}

/** Towline 0.1 kept the running Jobs of hooks and plans with their run, and gave them a TTL of an hour or more. */
function migrateRuns({ runs, jobs }: StoredRecord): Pick<DeployRecord, 'runs' | 'jobs'> {
  for (const [slot, { expiring = {}, ...run }] of Object.entries(runs ?? {})) {
    runs = { ...runs, [slot]: run };
    for (const [key, since] of Object.entries(expiring))
      jobs = { ...jobs, [key]: { digest: '', attempt: run.attempt, since, ttl: 3600 } };
  }
  return { runs, jobs };
}

function migrateDeploy({ succeeded, ...deploy }: StoredDeploy, record: StoredRecord, app: App): Deploy {
  if (deploy.phase !== undefined) return deploy as Deploy;
  const { history = [], appliedDigest } = app.status ?? {};
  const results = history.filter(({ number }) => number === deploy.number).map(({ result }) => result);
  const isCurrent = deploy.number === record.deploys?.[0]?.number;
  const phase =
    succeeded || results.includes('Succeeded') ? 'Deployed' : unfinishedPhaseOf(deploy, record, app, results);
  const hasEarlierSuccess = history.some(({ number = 0, result }) => number < deploy.number && result === 'Succeeded');
  const isUpgrade =
    hasEarlierSuccess || record.deploys?.some((other) => other.succeeded) || record.runs?.pre?.name === 'pre-upgrade';
  const forward = isUpgrade ? 'upgrade' : 'install';
  return {
    ...deploy,
    kind: deploy.rollbackTo === undefined ? forward : 'rollback',
    phase,
    timeoutFrom: Date.parse(deploy.time),
    // After a commit that changed no object, only the status has the newest id.
    release: (isCurrent && results[0] === 'Succeeded' && appliedDigest) || deploy.release,
    recipe: migrateSpecDigest(deploy.recipe, record, app),
    releaseRevision: 1,
    renderedAs: { revision: 1, isUpgrade: false },
  };
}

/** The phase of a deploy that neither the record nor the status knows to have succeeded. */
function unfinishedPhaseOf(deploy: StoredDeploy, record: StoredRecord, app: App, results: string[]): Deploy['phase'] {
  if (results.includes('Failed')) return 'Failed';
  if (deploy.number !== record.deploys?.[0]?.number || app.status?.conditions !== undefined) return 'Progressing';
  // A restore has dropped the status. Under rollbackOnFailure the record would know of a success.
  const isRestored = Date.parse(deploy.time) < Date.parse(app.metadata.creationTimestamp ?? '');
  const undoesFailures = app.spec.deploy?.some(({ apply, kapp }) => (apply ?? kapp)?.rollbackOnFailure);
  const { pre, post } = record.runs ?? {};
  const haveHooksEnded = pre === undefined || (post?.finished && post.id === pre.id);
  if (isRestored && !undoesFailures && haveHooksEnded) return 'Deployed';
  // A paused App would go on with a deploy that is Progressing.
  return app.spec.paused ? 'Failed' : 'Progressing';
}

/** For an App whose record `kubectl replace` has removed: its last deploy, as far as the status tells. */
export function deploysFromStatus({ spec, status = {} }: App): Deploy[] | undefined {
  const last = status.history?.find(({ number }) => number !== undefined);
  if (last?.number === undefined || status.appliedDigest === undefined) return undefined;
  const { number, revision, time } = last;
  const hasSucceeded = last.result === 'Succeeded';
  const deploy: Deploy = {
    number,
    revision,
    time,
    kind: 'upgrade',
    phase: hasSucceeded ? 'Deployed' : 'Failed',
    timeoutFrom: Date.parse(time),
    release: hasSucceeded ? status.appliedDigest : '',
    recipe: specDigestOf(spec),
    releaseRevision: number,
    renderedAs: { revision: number, isUpgrade: number > 1 },
  };
  return [deploy];
}

/** The digest of Towline 0.1 left out `cluster.namespace`. */
function migrateSpecDigest(digest: string, { deploys }: StoredRecord, { spec }: App): string {
  const isOld = deploys?.[0]?.phase === undefined && digest === specDigestOf({ ...spec, cluster: undefined });
  return isOld ? specDigestOf(spec) : digest;
}
