import { appKey, type App, type AppName } from '../../api/app.ts';
import { canonicalJson } from '../../api/json.ts';
import { conditionOf } from '../../api/live-status.ts';
import { readableRecordOf, type ReleaseState } from '../../api/record.ts';
import { repositoryOf } from '../../api/repository-url.ts';
import type { SourceSpec } from '../../api/spec/sources.ts';
import { fieldOf } from '../../fetch/sources.ts';
import type { Candidate } from '../decide/facts.ts';
import type { PinnedRevision } from '../promotion/sources.ts';
import { soakOf } from '../promotion/verdict.ts';
import { refuseCycle, type Lookup } from './cycles.ts';
import type { Gate } from './gate.ts';

type Pins = readonly PinnedRevision[];

/** A release waits until each App in `dependsOn` is Ready, and has deployed the same commit of a shared branch. */
export const dependencyGate: Gate = ({ revisions }, _state, { app, findApp, promotion }) => {
  const message = dependencyWait(app, revisions, findApp, promotion?.pins);
  return message === undefined ? undefined : { reason: 'DependencyNotReady', message };
};

export function dependenciesOf(app: App): AppName[] {
  return (app.spec.dependsOn ?? []).map(({ name, namespace = app.metadata.namespace }) => ({ name, namespace }));
}

/**
 * What the App waits for, if anything. `revisions` are those of its sources, in order.
 * For a dependency in another namespace it says neither why that App is not ready nor whether it exists.
 */
export function dependencyWait(
  app: App,
  revisions: Candidate['revisions'],
  lookup: Lookup,
  pins: Pins = [],
): string | undefined {
  for (const name of dependenciesOf(app)) {
    const dependency = lookup(appKey(name));
    const obstacle = dependency === undefined ? 'it does not exist' : obstacleIn(dependency, app, revisions, pins);
    if (obstacle === undefined) continue;
    refuseCycle(app, lookup);
    const waiting = `waiting for the App ${appKey(name)} to be Ready`;
    return name.namespace === app.metadata.namespace && obstacle !== '' ? `${waiting}: ${obstacle}` : waiting;
  }
  return undefined;
}

function obstacleIn(dependency: App, app: App, revisions: Candidate['revisions'], pins: Pins): string | undefined {
  const ready = conditionOf(dependency, 'Ready');
  const current = ready?.observedGeneration === dependency.metadata.generation;
  if (!ready?.isTrue || !current || dependency.metadata.deletionTimestamp !== undefined) return '';
  // A paused App will not take the new commit, so its readiness is all there is to wait for.
  if (dependency.spec.paused || dependency.spec.canceled) return undefined;
  const behind = app.spec.fetch.some((source, index) => {
    const { revision = '', defaultBranch } = revisions[index] ?? {};
    const branch = branchOf(source, defaultBranch);
    const shared = dependency.spec.fetch.filter((other) => branch && branchOf(other, defaultBranch) === branch);
    if (shared.length === 0 || dependency.status?.appliedRevision?.includes(revision)) return false;
    const pin = pins.find(({ field }) => field === fieldOf(source, index));
    // A dependency may have skipped a pinned commit. One that is pinned itself need never run the head.
    return pin ? !isAsFarAs(dependency, pin) : !shared.every((other) => isPinned(dependency, other));
  });
  if (!behind) return undefined;
  return dependency.status?.hold ? 'it is held at an earlier commit' : 'it has not deployed this commit yet';
}

function isPinned({ spec, status }: App, source: SourceSpec): boolean {
  return status?.promotion?.pins?.some(({ field }) => field === fieldOf(source, spec.fetch.indexOf(source))) ?? false;
}

/** Whether the App runs a commit that was the newest no earlier than the pinned one. */
function isAsFarAs(app: App, pin: PinnedRevision): boolean {
  const state: ReleaseState = readableRecordOf(app) ?? {};
  const versions = [state.deploys?.[0], soakOf(state)?.version, app.status?.verified];
  return versions.some((version) =>
    version?.sources?.some(({ source, seen }) => source === pin.source && seen >= pin.seen),
  );
}

function branchOf({ git }: Pick<SourceSpec, 'git'>, defaultBranch: string | undefined): string | undefined {
  const ref = git?.ref?.replace(/^(origin|refs\/heads|refs\/tags)\//, '') ?? defaultBranch;
  return git && canonicalJson([repositoryOf(git.url), ref, git.refSelection]);
}
