// Reads the Apps in `promotion.from`, and keeps back what an App may not learn of another namespace.
import { isDeepStrictEqual } from 'node:util';
import { appKey, type App } from '../../api/app.ts';
import { messageOf } from '../../api/failure.ts';
import type { EarlierStage } from '../../api/promotion.ts';
import type { Upstream } from '../../api/spec/promotion.ts';
import { phaseConditionOf } from '../../api/status.ts';
import type { SourceRevision, Verification } from '../../api/verdict.ts';
import type { Access } from '../observe/access.ts';
import type { Run } from '../run.ts';
import { kubeconfigIn } from '../services/clusters.ts';
import type { Reading, RemoteApp } from '../services/remote-apps.ts';
import { pinnableSourcesOf } from './sources.ts';

type StageName = Pick<EarlierStage, 'name' | 'namespace' | 'cluster'>;

/** An App in `promotion.from`. */
export interface Stage extends Omit<EarlierStage, 'verified'> {
  /** The sources that it has in common with this App. Undefined if there is none, or they are not known. */
  common?: ReadonlySet<string>;
  hasNoCommonSource?: boolean;
  /** It is in another cluster, and has this App in its own `promotion.from`. */
  waitsForThisApp?: boolean;
  verified: readonly SourceRevision[];
  failed: readonly string[];
  /** It has been rolled back. Known only within a namespace. */
  isHeld?: boolean;
}

/** `isPolled`: no watch reports the next verdict of one of the stages. */
export async function readStages(run: Run, access: Access): Promise<{ stages: Stage[]; isPolled: boolean }> {
  const { app, cache, services, periodMs, signal } = run;
  const { namespace } = app.metadata;
  const from = (access.spec.promotion?.from ?? []).map((upstream) => {
    const { name, cluster } = upstream;
    const place = { name, namespace: upstream.namespace ?? cluster?.namespace ?? namespace };
    const id = { ...place, cluster: cluster?.kubeconfigSecretRef.name };
    return { id, at: cluster ? locate(run, access, cluster, place) : readLocal(run, place) };
  });
  const remote = from.flatMap(({ at }) => ('cluster' in at ? at : []));
  const readings = await services.remoteApps.read(cache.key, remote, periodMs, signal);
  const own = pinnableSourcesOf(access.spec).map(({ source }) => source);
  return {
    stages: from.map(({ id, at }) => {
      if (!('cluster' in at)) return stageOf(id, at, namespace, own);
      const reading = readings.get(at) ?? {};
      return { ...stageOf(id, reading, namespace, own), ...(reading.app && wayBackFrom(reading.app, app)) };
    }),
    isPolled: [...readings.values()].some(({ isPolled }) => isPolled),
  };
}

/**
 * `namespace` and `own` are the namespace and the sources of the later stage. To it, an App in another namespace that
 * has verified none of those sources looks the same as one that does not exist. This function is pure.
 */
export function stageOf(id: StageName, { app, problem }: Reading, namespace: string, own: readonly string[]): Stage {
  const unknown = { ...id, verified: [], failed: [] };
  const isNeighbour = id.namespace === namespace;
  const unrelated = { ...unknown, hasNoCommonSource: true, problem: 'it has no source in common' };
  if (own.length === 0) return unrelated;
  if (problem !== undefined) return { ...unknown, problem };
  if (app === undefined || app.metadata.deletionTimestamp !== undefined) {
    return isNeighbour ? { ...unknown, problem: app ? 'it is being deleted' : 'it does not exist' } : unknown;
  }
  const { verified: verdict, verification = failureOf(app), failedRevisions: failed = [], hold } = app.status ?? {};
  const verified = verdict?.sources.filter(({ source }) => own.includes(source)) ?? [];
  // A source that both Apps have just gained is in no verdict yet.
  const named = [...verified, ...pinnableSourcesOf(app.spec)].map(({ source }) => source);
  const common = new Set(named.filter((source) => own.includes(source)));
  if (!isNeighbour) return verified.length > 0 ? { ...id, common, verified, failed } : unknown;
  if (common.size === 0) return unrelated;
  return { ...id, common, verified, failed, verification, isHeld: hold !== undefined };
}

/** Apps in different clusters often have one name. So each shows the other's UID in its status, and looks for its own. */
function wayBackFrom(
  { metadata: { uid }, spec, status }: App,
  { metadata }: App,
): Pick<Stage, 'uid' | 'waitsForThisApp'> {
  if (!spec.promotion?.from?.some(({ name, cluster }) => cluster && name === metadata.name)) return {};
  return { uid, waitsForThisApp: status?.promotion?.from?.some((stage) => stage.uid === metadata.uid) };
}

/** All of an App that a later stage reads, besides its spec. */
export function asStage(app: App): unknown {
  const { verified, verification, failedRevisions, hold, promotion } = app.status ?? {};
  const uids = promotion?.from?.flatMap(({ uid }) => uid ?? []);
  return [app.metadata.generation, verified, verification ?? failureOf(app), failedRevisions, !hold, uids];
}

/** A revision that never became Ready has no soak to tell of it. */
function failureOf({ status }: App): Verification | undefined {
  const revision = status?.hold?.heldBack ?? status?.attemptedRevision;
  if (revision === undefined) return undefined;
  if (status?.hold) return { revision, images: status.hold.images, state: 'Failed', message: 'it was rolled back' };
  const phase = phaseConditionOf(status);
  const { verified, history: [{ images } = {}] = [] } = status ?? {};
  const isVerified = revision === verified?.revision && isDeepStrictEqual(images, verified.images);
  if (phase?.type !== 'ReconcileFailed' || isVerified) return undefined;
  return { revision, images, state: 'Failed', message: `it has failed (${phase.reason})` };
}

function readLocal({ services: { apps } }: Run, name: RemoteApp['name']): Reading {
  if (apps.covers(name.namespace)) return { app: apps.get(appKey(name)) };
  return { problem: `the agent is confined to other namespaces than ${name.namespace}` };
}

function locate(
  { services }: Run,
  { loaded, cloud: identity }: Access,
  { kubeconfigSecretRef: ref, provider, name: clusterName }: NonNullable<Upstream['cluster']>,
  name: RemoteApp['name'],
): RemoteApp | Reading {
  const secret = loaded.find('Secret', ref.name);
  if (secret === undefined) return { problem: `there is no Secret ${ref.name} with its cluster's kubeconfig` };
  try {
    const login = provider && { identity, provider, name: clusterName };
    return { name, cluster: services.clusters.remote(kubeconfigIn(secret, ref.key), login) };
  } catch (error) {
    return { problem: `the kubeconfig in the Secret ${ref.name} cannot be used: ${messageOf(error)}` };
  }
}
