import { phaseConditionOf } from '../api/status.ts';
import type { Release } from '../apply/release.ts';
import { isSameRender } from '../render/differences.ts';
import type { Access } from './access.ts';
import { changedSettings } from './changes.ts';
import { isSettled } from './history.ts';
import { recipeOf } from './hold.ts';
import { rendersOf } from './renders.ts';
import type { Run } from './run.ts';
import { Redaction } from './secrets.ts';
import type { Build, Current, Presence, Version } from './session.ts';

/** Takes a new render for the release that is deployed already, if it is that one. */
export function recognise(run: Run, { presence, context }: Access, built: Build): Build {
  const { current, inherited } = presence;
  if (current?.basis === undefined && current?.release.id === built.release.id) {
    presence.next = undefined;
    return Object.assign(current, { basis: built.basis, redaction: built.redaction });
  }
  const [entry] = context.inventory.steering.deploys ?? [];
  // After any other phase the cluster may hold parts of a later release.
  const succeeded =
    phaseConditionOf(inherited)?.type === 'ReconcileSucceeded' && (!entry || isSettled(entry, inherited));
  if (succeeded && inherited?.appliedDigest === built.release.id) {
    const version = { revision: inherited.appliedRevision ?? '', commit: inherited.appliedCommit };
    built.release.settled = true;
    makeCurrent(run, presence, { ...built, ...version, recipe: recipeOf(run.app), number: entry?.number });
    presence.next = undefined;
  }
  return built;
}

/** Makes the newest revision the one to deploy, which ends a hold. */
export async function start(run: Run, access: Access, built: Build, version: Version): Promise<void> {
  const { presence, context } = access;
  const isNew = presence.current?.release !== built.release;
  const recipe = recipeOf(run.app);
  const { number, unstored } = (isNew ? await continuedBy(run, access, built.release, recipe) : presence.current) ?? {};
  if (context.inventory.steering.hold) run.event('Normal', 'HoldEnded', `${version.revision} ends the hold`);
  context.inventory.noteSteering({ hold: undefined, forced: undefined });
  makeCurrent(run, presence, { ...built, ...version, recipe, number, unstored });
  presence.next = undefined;
  if (!isNew || built.release.startedAt === 0) return;
  const message = `applying ${version.revision}`;
  run.publish({ ...version, outcome: { phase: 'Reconciling', reason: 'Applying', message } });
}

export function makeCurrent(run: Run, presence: Presence, next: Current): void {
  const { inherited, current } = presence;
  presence.current = next;
  presence.inherited = undefined;
  if (current?.release === next.release) return;
  if (current !== undefined) (presence.superseded ??= new Redaction()).include(current.redaction);
  const sameAttempt =
    inherited?.attemptedRevision === next.revision && inherited.observedGeneration === run.app.metadata.generation;
  next.release.startedAt = sameAttempt && phaseConditionOf(inherited)?.reason === 'Timeout' ? 0 : Date.now();
}

/** Whether deploying one after the other would change nothing. */
export function haveSameContent(before: Release, after: Release): boolean {
  return (
    changedSettings(before, after).length === 0 &&
    isSameRender({ objects: before.rendered }, { objects: after.rendered })
  );
}

/** The last deploy, if its number and stored render stand for this release too. */
async function continuedBy(
  run: Run,
  { presence: { current }, context }: Access,
  release: Release,
  recipe: string,
): Promise<Pick<Current, 'number' | 'unstored'> | undefined> {
  const [entry] = context.inventory.steering.deploys ?? [];
  if (entry === undefined || entry.rollbackTo !== undefined || entry.recipe !== recipe) return undefined;
  if (current !== undefined) return haveSameContent(current.release, release) ? current : undefined;
  const { history = [], appliedDigest } = run.session.status.latest;
  if (entry.release !== release.id) {
    return appliedDigest === release.id && isSettled(entry, { history }) ? entry : undefined;
  }
  // An earlier agent may have stopped between the record and the Secret.
  const hasEnded = history.some(({ number }) => number === entry.number);
  return hasEnded || (entry.render && (await rendersOf(run).has(entry.render))) ? entry : undefined;
}
