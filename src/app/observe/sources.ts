import type { FetchedSource } from '../../api/files.ts';
import type { Generated } from '../../api/generated.ts';
import type { AppSpec } from '../../api/spec/app.ts';
import type { ApplyContext } from '../../apply/context.ts';
import type { Placement } from '../../apply/plan/placement.ts';
import { generatorRequestOf } from '../../fetch/generators/generator.ts';
import { untilAborted } from '../../host/concurrency.ts';
import { needsClusterFacts } from '../../render/renderer.ts';
import type { RenderRequest } from '../../render/request.ts';
import { observePromotion } from '../promotion/observe.ts';
import type { Run } from '../run.ts';
import type { TargetCluster } from '../services/clusters.ts';
import type { Access } from './access.ts';
import { referencesOf } from './references.ts';

/**
 * Fetches the App's sources, which from now on wake the App with each new revision, unless a promotion pins them. A sync
 * request also has them polled at once, and every object and lookup read again.
 */
export async function fetchNewest(run: Run, access: Access, syncRequest: string | undefined): Promise<FetchedSource[]> {
  const { cache, services } = run;
  run.promotion ??= await observePromotion(run, access);
  if (syncRequest !== undefined && syncRequest !== cache.polledFor) {
    // Only sources that have been fetched can be polled. An error here happens again below.
    await fetchSources(run, access).catch(() => undefined);
    for (const tracked of access.target.tracker.objects.values()) tracked.cacheKey = undefined;
    access.target.newest?.inputs.expire();
    // A poll that finds a commit may abort this run, and the next need not repeat it.
    const polling = services.sources.pollNow([cache.key]).then(() => (cache.polledFor = syncRequest));
    await untilAborted(polling, run.signal);
  }
  return fetchSources(run, access);
}

export function placementOf({ owner, options }: ApplyContext, spec: AppSpec, cluster: TargetCluster): Placement {
  return { owner, options, defaultNamespace: explicitNamespaceOf(spec, cluster) ?? owner.namespace };
}

export async function renderRequestOf(run: Run, access: Access, sources: FetchedSource[]): Promise<RenderRequest> {
  const { signal, services } = run;
  const { cloud } = access;
  const until = run.ended.signal;
  const references = referencesOf(run, access, 'values');
  return {
    ...(await renderTargetOf(access.context, access.spec, access.target.cluster)),
    sources,
    generated: await generate(run, access, sources),
    references,
    download: (source, where) => services.sources.fetchOne({ source, where, references, cloud, signal, until }),
    decrypt: cloud.decrypt,
    signal,
  };
}

/** What a render is told of the App and its cluster. */
export async function renderTargetOf(
  { app: { metadata }, syncPeriodMs }: ApplyContext,
  spec: AppSpec,
  cluster: TargetCluster,
): Promise<Pick<RenderRequest, 'app' | 'cluster'>> {
  const app = { metadata, spec: { ...spec, defaultNamespace: explicitNamespaceOf(spec, cluster) } };
  if (!needsClusterFacts(spec)) return { app };
  const { groupVersions } = await cluster.discovery.apis(syncPeriodMs);
  return { app, cluster: { version: await cluster.discovery.version(syncPeriodMs), groupVersions } };
}

function explicitNamespaceOf(spec: AppSpec, cluster: TargetCluster): string | undefined {
  return spec.defaultNamespace ?? spec.cluster?.namespace ?? cluster.namespace;
}

function fetchSources(run: Run, access: Access): Promise<FetchedSource[]> {
  const { app, services, cache, signal, periodMs } = run;
  const references = referencesOf(run, access, 'fetch');
  const request = {
    namespace: app.metadata.namespace,
    sources: access.spec.fetch,
    references,
    cloud: access.cloud,
    pins: run.promotion?.pins,
    signal,
  };
  return run.timed('fetch', () => services.sources.fetch(request, { subscriber: cache.key, periodMs }));
}

/** Looks up the App's generators, which from now on wake the App with each new answer. */
function generate(run: Run, access: Access, sources: readonly FetchedSource[]): Promise<Generated[]> {
  const { services, cache, signal, periodMs } = run;
  const { spec, cloud, clusterSecrets } = access;
  const request = {
    ...generatorRequestOf(spec, sources),
    references: referencesOf(run, access, 'fetch'),
    pins: run.promotion?.pins,
  };
  return services.sources.generate({ ...request, clusterSecrets, cloud, signal }, { subscriber: cache.key, periodMs });
}
