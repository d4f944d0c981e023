// The App's record also lists its installations, so that a lost state ConfigMap or a new name cannot hide one.
import { Failure } from '../../api/failure.ts';
import { numberAt, textAt } from '../../api/json.ts';
import { LABEL, ownerKey, provenOwnerOf, stateNameOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { CONFIG_MAPS } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { isOfAttempt } from '../hooks/marks.ts';
import type { ApplyPlan } from '../plan/plan.ts';
import type { InstallationState } from './state.ts';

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
  const name = installationOf(job);
  if (name === undefined || numberAt(job, 'status', 'failed')) return;
  const state = await context.client.get(CONFIG_MAPS, { namespace: job.metadata.namespace, name: stateNameOf(name) });
  if (state === undefined || installationOf(state) !== name || !textAt(state, 'data', 'first')) return;
  if (textAt(state, 'data', 'job') !== job.metadata.name || !isOfAttempt(job, textAt(state, 'data', 'attempt') ?? ''))
    return;
  // The record goes first, or a restart in between would make the ConfigMap again from it.
  await recordState(context, installationKeyOf(job));
  const { uid, resourceVersion } = state.metadata;
  await context.client.delete(CONFIG_MAPS, state.metadata, { uid, resourceVersion });
}

/** The Apps that have deployed a ConfigMap with the installation's label. */
async function ownersOf({ client }: ApplyContext, key: string): Promise<string[]> {
  const [namespace, name] = key.split('/');
  const labelSelector = `${LABEL.installation}=${name}`;
  const labelled = await client.list(CONFIG_MAPS, { namespace, labelSelector, metadataOnly: true });
  return labelled.flatMap((object) => provenOwnerOf(object) ?? []);
}

export async function otherOwnerOf(context: ApplyContext, key: string): Promise<string | undefined> {
  return (await ownersOf(context, key)).find((owner) => owner !== ownerKey(context.owner));
}

/** Throws if a release that brings the installation `key` drops an earlier one, which nothing would then uninstall. */
export async function refuseSecondInstallation(context: ApplyContext, plan: ApplyPlan, key: string): Promise<void> {
  const known = context.store.record.installations ?? {};
  if (key in known) return;
  const inRelease = new Set([...plan.notDeployed.values()].map(({ manifest }) => installationKeyOf(manifest)));
  for (const [earlier, isInstalled] of Object.entries(known)) {
    if (!isInstalled || inRelease.has(earlier)) continue;
    const [namespace, name = ''] = earlier.split('/');
    const state = await ignoreCodes([403], context.client.get(CONFIG_MAPS, { namespace, name: stateNameOf(name) }));
    if (state !== undefined && (await otherOwnerOf(context, earlier)) === undefined) {
      throw new Failure({
        stage: 'hooks',
        reason: 'InstallationExists',
        cause: `the App has installed ${earlier}, and ${key} would be a second installation`,
        hint:
          'Restore releaseName and the namespace; deleting the App then uninstalls it. ' +
          `To leave it and install anew, delete the ConfigMap ${stateNameOf(earlier)}.`,
      });
    }
    await recordState(context, earlier);
  }
}

/** After a teardown: the installations that it has not uninstalled, and that no App goes on with. */
export async function abandonedInstallations(context: ApplyContext): Promise<string[]> {
  const keys = Object.keys(context.store.record.installations ?? {});
  const owners = await Promise.all(keys.map((key) => ignoreCodes([401, 403], ownersOf(context, key))));
  return keys.filter((_, index) => !owners[index]?.length);
}
