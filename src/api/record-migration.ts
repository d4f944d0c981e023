import { specDigestOf, type App } from './app.ts';
import type { Deploy, DeployRecord, StoredRecord } from './record.ts';
import { withAnswer } from './requests.ts';

type StoredDeploy = NonNullable<StoredRecord['deploys']>[number];

/** Completes a record of Towline 0.1, which kept the result of a deploy in the status alone. */
export function migrateRecord({ handled, ...stored }: StoredRecord, app: App): DeployRecord {
  const deploys = stored.deploys?.map((deploy) => migrateDeploy(deploy, stored, app));
  const hold = stored.hold && { ...stored.hold, recipe: migrateSpecDigest(stored.hold.recipe, stored, app) };
  let record: DeployRecord = { ...stored, deploys, hold };
  if (stored.answered !== undefined) return record;

  record = withAnswer(record, 'sync', handled?.force);
  record = withAnswer(record, 'rollback', handled?.rollback);
  record = withAnswer(record, 'resume', handled?.resume);
  record = withAnswer(record, 'run', stored.runs?.plan?.id);
  const { rollback: request, refusal: message } = handled ?? {};
  return request && message ? { ...record, refusal: { request, message } } : record;
}

function migrateDeploy({ succeeded, ...deploy }: StoredDeploy, record: StoredRecord, app: App): Deploy {
  if (deploy.phase !== undefined) return deploy as Deploy;
  const { history = [], appliedDigest } = app.status ?? {};
  const results = history.filter(({ number }) => number === deploy.number).map(({ result }) => result);
  const isCurrent = deploy.number === record.deploys?.[0]?.number;
  const isDeployed = succeeded === true || results.includes('Succeeded');
  const hasEarlierSuccess = history.some(({ number = 0, result }) => number < deploy.number && result === 'Succeeded');
  const isUpgrade =
    hasEarlierSuccess || record.deploys?.some((other) => other.succeeded) || record.runs?.pre?.name === 'pre-upgrade';
  const forward = isUpgrade ? 'upgrade' : 'install';
  return {
    ...deploy,
    kind: deploy.rollbackTo === undefined ? forward : 'rollback',
    phase: isDeployed ? 'Deployed' : results.includes('Failed') ? 'Failed' : 'Progressing',
    timeoutFrom: Date.parse(deploy.time),
    // After a commit that changed no object, only the status has the newest id.
    release: (isCurrent && results[0] === 'Succeeded' && appliedDigest) || deploy.release,
    recipe: migrateSpecDigest(deploy.recipe, record, app),
    releaseRevision: 1,
    renderedAs: { revision: 1, isUpgrade: false },
  };
}

/** The digest of Towline 0.1 left out `cluster.namespace`. */
function migrateSpecDigest(digest: string, { deploys }: StoredRecord, { spec }: App): string {
  const isOld = deploys?.[0]?.phase === undefined && digest === specDigestOf({ ...spec, cluster: undefined });
  return isOld ? specDigestOf(spec) : digest;
}
