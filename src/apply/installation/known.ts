// The App's record also lists its installations, so that a lost state ConfigMap or a new name cannot hide one.
import { Failure } from '../../api/failure.ts';
import { numberAt } from '../../api/json.ts';
import { ANNOTATION, annotationOf, LABEL, ownerKey, provenOwnerOf, stateNameOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { CONFIG_MAPS } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { isOfAttempt } from '../hooks/marks.ts';
import type { ApplyPlan } from '../plan/plan.ts';
import type { InstallationState } from './state.ts';
import { leaveStored, readStored, stateIn } from './stored.ts';

export function installationOf({ metadata }: KubeObject): string | undefined {
  return metadata.labels?.[LABEL.installation];
}

/** `NAMESPACE/NAME` of the installation that an object belongs to. */
export function installationKeyOf(object: KubeObject): string {
  return `${object.metadata.namespace ?? ''}/${installationOf(object) ?? ''}`;
}

/** What the record knows of an installation's state. */
export function recordedState({ store }: ApplyContext, key: string): InstallationState | undefined {
  const isInstalled = store.record.installations?.[key];
  return isInstalled === undefined ? undefined : { installed: isInstalled ? 'true' : undefined };
}

/** Undefined takes the installation off the record. */
export async function recordState({ store }: ApplyContext, key: string, state?: InstallationState): Promise<void> {
  const { [key]: before, ...others } = store.record.installations ?? {};
  const after = state && Boolean(state.installed);
  if (after === before) return;
  store.update({ installations: after === undefined ? others : { ...others, [key]: after } });
  await store.flush();
}

/** For a Job that was deleted before it began. If it was the first install, there is nothing to uninstall. */
export async function forgetFirstInstall(context: ApplyContext, job: KubeObject): Promise<void> {
  const [name, key] = [installationOf(job), installationKeyOf(job)];
  if (name === undefined || numberAt(job, 'status', 'failed')) return;
  const stored = await readStored(context, key);
  if (stored === undefined || installationOf(stored) !== name) return;
  const { first, job: last, attempt = '' } = stateIn(stored) ?? {};
  if (!first || last !== job.metadata.name || !isOfAttempt(job, attempt)) return;
  // The record goes first, or a restart in between would make the ConfigMap again from it.
  await recordState(context, key);
  await leaveStored(context, stored, undefined);
}

/** The Apps that have deployed a ConfigMap with the installation's label. */
export async function ownersOf({ client }: ApplyContext, key: string): Promise<string[]> {
  const [namespace, name] = key.split('/');
  const labelSelector = `${LABEL.installation}=${name}`;
  const labelled = await client.list(CONFIG_MAPS, { namespace, labelSelector, metadataOnly: true });
  return labelled.flatMap((object) => provenOwnerOf(object) ?? []);
}

/** The installation that a release brings to the App, and the installed ones of the record that the release lacks. */
function replacementIn({ store }: ApplyContext, plan: ApplyPlan): { added?: string; dropped: string[] } {
  const known = store.record.installations ?? {};
  const inRelease = [...plan.notDeployed.values()].flatMap(({ manifest }) =>
    annotationOf(manifest, ANNOTATION.action) === 'install' ? installationKeyOf(manifest) : [],
  );
  const added = inRelease.find((key) => !(key in known));
  return { added, dropped: added ? Object.keys(known).filter((key) => known[key] && !inRelease.includes(key)) : [] };
}

/** Throws if a release that brings an installation drops an earlier one, which nothing would then uninstall. */
export async function refuseSecondInstallation(context: ApplyContext, plan: ApplyPlan): Promise<void> {
  const { added, dropped } = replacementIn(context, plan);
  for (const earlier of dropped) {
    const stored = await ignoreCodes([403], readStored(context, earlier));
    if (stored === undefined || stateIn(stored) === undefined) continue;
    if ((await ownersOf(context, earlier)).some((owner) => owner !== ownerKey(context.owner))) continue;
    throw new Failure({
      stage: 'hooks',
      reason: 'InstallationExists',
      cause: `the App has installed ${earlier}, and ${added} would be a second installation`,
      hint:
        'Restore releaseName and the namespace; deleting the App then uninstalls it. ' +
        `To leave it and install anew, delete the ConfigMap ${stateNameOf(earlier)}.`,
    });
  }
}

/** Takes the installations off the record that `refuseSecondInstallation` has let a release drop. */
export async function forgetReplaced(context: ApplyContext, plan: ApplyPlan): Promise<void> {
  for (const earlier of replacementIn(context, plan).dropped) await recordState(context, earlier);
}

/** After a teardown, the App leaves its installations. Returns those that are installed, and that no App goes on with. */
export async function leaveInstallations(context: ApplyContext): Promise<string[]> {
  const isAbandoned = async (key: string): Promise<boolean> => {
    const stored = await readStored(context, key);
    const state = stored && stateIn(stored);
    if (stored !== undefined && installationKeyOf(stored) === key) await leaveStored(context, stored, state);
    return (stored === undefined || state !== undefined) && (await ownersOf(context, key)).length === 0;
  };
  const keys = Object.keys(context.store.record.installations ?? {});
  const answers = await Promise.all(keys.map((key) => ignoreCodes([401, 403], isAbandoned(key))));
  return keys.filter((_, index) => answers[index] ?? true);
}
