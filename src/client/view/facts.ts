import { appKey, type App } from '../../api/app.ts';
import { describeCauses } from '../../api/cause-wording.ts';
import type { Instance } from '../../api/definition.ts';
import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import type { EarlierStage } from '../../api/promotion.ts';
import type { Commit } from '../../api/status.ts';
import type { Fact } from '../../api/view.ts';
import { foundItems, shortImages, shortRevision, shortVersion } from '../../api/wording.ts';
import { pastDeploysOf } from '../../app/history.ts';
import { projectedIn } from '../../controllers/definitions/instance-status.ts';
import { appliedImagesOf } from './images.ts';
import { isApp } from '../kinds.ts';
import { deployedAt, shownStatusOf, sourcesOf, stateOf } from './summary.ts';

export function revisionLine(revision: string, commit: Commit | undefined, images?: readonly string[]): string {
  const change = commit === undefined ? '' : ` "${commit.subject}" by ${commit.author}`;
  return shortRevision(revision) + change + (images?.length ? `, with ${shortImages(images)}` : '');
}

function earlierStageLine({ name, namespace, cluster, verified, verification, problem }: EarlierStage): string {
  const place = cluster === undefined ? '' : ` in the cluster ${cluster}`;
  const verdict =
    problem ?? (verified === undefined ? 'has verified nothing' : `has verified ${shortRevision(verified)}`);
  const next = verification ? `. ${shortVersion(verification)} is not verified: ${verification.message}` : '';
  return `${namespace}/${name}${place}${problem ? ':' : ''} ${verdict}${next}`;
}

/** Leaves out the entries that have no value. */
export function factsFrom(entries: readonly (readonly [label: string, value: string | false | undefined])[]): Fact[] {
  return entries.flatMap(([label, value]) => (value ? { label, value } : []));
}

export function factsOf(object: KubeObject, app: App | undefined): Fact[] {
  const status = shownStatusOf(object, app);
  const { appliedRevision: applied, attemptedRevision: attempted } = status;
  const instance = isApp(object) ? undefined : (object as Instance);
  const { serviceAccountName, cluster, defaultNamespace, windows, approval, promotion } = app?.spec ?? {};
  const { verified, pending } = status;
  const last = app && pastDeploysOf(app).find(({ number }) => number !== undefined);
  const shown = last?.revision === attempted ? attempted : applied;
  const earlier = { items: status.promotion?.from?.map(earlierStageLine) ?? [], count: promotion?.from?.length ?? 0 };
  const projected = Object.entries(instance ? projectedIn(instance) : {});
  return factsFrom([
    ['Revision', applied ? revisionLine(applied, status.appliedCommit) : 'none has been deployed'],
    ['Image', appliedImagesOf(status)?.map(shortRevision).join('\n')],
    [
      stateOf(object) === 'Waiting' ? 'Waiting' : 'Attempted',
      attempted !== applied && attempted && revisionLine(attempted, status.attemptedCommit),
    ],
    ['Last deploy', last?.causes && `#${last.number}, caused by ${describeCauses(last.causes, shown)}`],
    ['Next deploy', pending?.causes && `caused by ${describeCauses(pending.causes, pending.revision)}`],
    ['Verified', promotion && (verified ? `${shortVersion(verified)} at ${verified.time}` : 'none yet')],
    ['Deployed', deployedAt(status)],
    ['Source', app && sourcesOf(app.spec).join('\n')],
    ['App', instance?.status?.app && appKey(instance.status.app)],
    ['Instance', annotationOf(object, ANNOTATION.instance)],
    ['Account', serviceAccountName && (cluster ? `${serviceAccountName}, to sign in to clouds` : serviceAccountName)],
    ['Cluster', cluster && `the one in the Secret ${cluster.kubeconfigSecretRef.name}`],
    ['Deploys to', defaultNamespace !== object.metadata.namespace && defaultNamespace],
    ['Promoted from', earlier.items.length > 0 && foundItems(earlier).join('\n')],
    ['Soak', promotion?.soak],
    ['Verifying plan', promotion?.plan],
    ['Approval', approval === 'manual' && approval],
    ['Windows', windows?.map(({ kind, cron, timeZone = 'UTC' }) => `${kind} ${cron} (${timeZone})`).join('\n')],
    ['Skipped files', status.skippedFiles?.join(', ')],
    ...projected.map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)] as const),
  ]);
}
