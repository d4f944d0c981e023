import { Failure, type Stage } from '../api/failure.ts';
import type { FetchedSource } from '../api/files.ts';
import { digestOf } from '../api/json.ts';
import type { References } from '../api/references.ts';
import type { AppSpec } from '../api/spec/app.ts';
import { releaseOf } from '../apply/release.ts';
import { ownTurn, untilAborted } from '../host/concurrency.ts';
import { describeVarying, isSameRender } from '../render/differences.ts';
import { needsClusterFacts, renderKey } from '../render/renderer.ts';
import type { ClusterEndpoint, Rendered, RenderRequest } from '../render/request.ts';
import type { Access } from './access.ts';
import { Basis, rootsOf } from './basis.ts';
import type { Run } from './run.ts';
import { Redaction } from './secrets.ts';
import type { Build, Presence, Version } from './session.ts';

/** Changing one of these makes no new release. */
const NOT_SHAPING = new Set<string>([
  'paused',
  'canceled',
  'syncPeriod',
  'noopDelete',
  'windows',
  'approval',
  'descriptor',
  'notifications',
] satisfies (keyof AppSpec)[]);

/** From now on the App is woken by each new commit. */
export function fetchSources(run: Run, spec: AppSpec, access: Access): Promise<FetchedSource[]> {
  const { app, services, session, signal, periodMs } = run;
  const request = {
    namespace: app.metadata.namespace,
    sources: spec.fetch,
    references: referencesOf(run, access, 'fetch'),
    signal,
  };
  return run.timed('fetch', () => services.sources.fetch(request, { follower: session.key, periodMs }));
}

export function versionOf(sources: readonly FetchedSource[]): Version {
  const revision = sources.map((source) => source.revision).join(',');
  return { revision, commit: sources.find(({ commit }) => commit !== undefined)?.commit };
}

/** Something that the App's render depends on can change with nothing to wake the App. */
export function needsPolling(spec: AppSpec, { current, next }: Presence): boolean {
  return needsClusterFacts(spec) || [current, next].some((known) => known?.basis?.polls);
}

/** Renders and plans, unless all that a render would read is as it was for an earlier one. */
export async function build(run: Run, spec: AppSpec, access: Access, sources: FetchedSource[]): Promise<Build> {
  const { presence, context } = access;
  const request = await renderRequestOf(run, spec, access, sources);
  const shaping = Object.fromEntries(Object.entries(spec).filter(([field]) => !NOT_SHAPING.has(field)));
  const inputs = digestOf([await renderKey(request), shaping]);
  const { current } = presence;
  if (current?.basis !== undefined && (await current.basis.holds(inputs, request, context))) {
    presence.next = undefined;
    return { ...current, basis: current.basis };
  }
  if (presence.next === undefined || !(await presence.next.basis.holds(inputs, request, context))) {
    presence.next = undefined;
    const [basis, redaction] = [new Basis(inputs, await rootsOf(sources), request), new Redaction()];
    const result = await buildAnew(run, access, request, { basis, redaction }).catch((error: unknown) => {
      if (error instanceof Failure && error.details.terminal) return error;
      throw error;
    });
    presence.next = { basis, redaction, result };
  }
  const { result, redaction } = presence.next;
  run.redaction.include(redaction);
  if (result instanceof Failure) throw result;
  return result;
}

async function buildAnew(
  run: Run,
  access: Access,
  request: RenderRequest,
  { basis, redaction }: Pick<Build, 'basis' | 'redaction'>,
): Promise<Build> {
  const { owner, options, cluster } = access.context;
  await ownTurn();
  const rendered = await render(run, access, request, { basis, redaction });
  const { objects, skippedFiles } = rendered;
  const { current } = access.presence;
  if (current?.basis?.inputs === basis.inputs && isSameRender({ objects: current.release.rendered }, rendered)) {
    redaction.include(current.redaction);
    return Object.assign(current, { basis, redaction });
  }
  for (const check of options.healthChecks ?? []) (await import('../apply/health/cel.ts')).compile(check);
  const placement = { owner, options, defaultNamespace: request.app.spec.defaultNamespace ?? owner.namespace };
  const planned = await untilAborted(releaseOf(objects, placement, cluster.discovery), run.signal);
  const release = { ...planned, id: await basis.releaseId(objects) };
  return { release, skippedFiles, redaction, basis };
}

async function render(
  run: Run,
  { context, loaded }: Access,
  request: RenderRequest,
  { basis, redaction }: Pick<Build, 'basis' | 'redaction'>,
): Promise<Rendered> {
  const openCluster = (): Promise<ClusterEndpoint> => basis.openCluster(context);
  const rendered = await run
    .timed('render', () => run.services.renderer.render({ ...request, openCluster }, basis.trace))
    .finally(() => {
      redaction.addReferences(request.app.spec, loaded);
      redaction.addTexts(basis.secretTexts);
      run.redaction.include(redaction);
    });
  redaction.addRendered(rendered.objects);
  run.redaction.include(redaction);
  // A password that is made up once and looked up from then on differs only until it is deployed.
  const settles = await basis.lookups.forgetOwn(rendered.objects, context.cluster.discovery);
  const varying = describeVarying(rendered);
  if (varying !== undefined && !settles) run.event('Warning', 'RenderNotRepeatable', varying);
  return rendered;
}

async function renderRequestOf(
  run: Run,
  spec: AppSpec,
  access: Access,
  sources: FetchedSource[],
): Promise<RenderRequest> {
  const { app, signal, periodMs } = run;
  const { discovery, namespace } = access.presence.cluster;
  const defaultNamespace = spec.defaultNamespace ?? spec.cluster?.namespace ?? namespace;
  const cluster = needsClusterFacts(spec)
    ? { version: await discovery.version(periodMs), groupVersions: (await discovery.apis(periodMs)).groupVersions }
    : undefined;
  const references = referencesOf(run, access, 'values');
  const download: RenderRequest['download'] = (source, where) =>
    run.services.sources.fetchOne({ source, where, references, signal });
  const subject = { metadata: app.metadata, spec: { ...spec, defaultNamespace } };
  return { app: subject, sources, references, cluster, download, signal };
}

function referencesOf({ app }: Run, { loaded }: Access, stage: Stage): References {
  return (kind, name) => {
    const found = loaded.find(kind, name);
    if (found !== undefined) return found;
    throw new Failure({
      stage,
      reason: `${kind}NotFound`,
      cause: `there is no ${kind} ${name} in the namespace ${app.metadata.namespace}`,
      hint: 'Create it, or correct the name.',
    });
  };
}
