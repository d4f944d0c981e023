// What else a person should know before a deletion.
import { appKey, type App } from '../../../../api/app.ts';
import type { Definition } from '../../../../api/definition.ts';
import { ANNOTATION, annotationOf, provenOwnerOf } from '../../../../api/marks.ts';
import { kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { LOCAL_TARGET } from '../../../../api/record.ts';
import { awaitedBy } from '../../../../app/gates/cycles.ts';
import { SecretStorage } from '../../../../app/storage/secret-storage.ts';
import type { StoredRender } from '../../../../app/storage/stored-render.ts';
import type { ApplyContext } from '../../../../apply/context.ts';
import { runsOf } from '../../../../apply/hooks/marks.ts';
import { isContainer } from '../../../../apply/protection.ts';
import { neededBy } from '../../../../apply/removal/children.ts';
import { listOfNames } from '../../../../apply/removal/delete.ts';
import { parentOf } from '../../../../client/actions/effects.ts';
import { isApp } from '../../../../client/kinds.ts';
import type { KubeClient } from '../../../../kube/client.ts';
import { ignoreCodes } from '../../../../kube/errors.ts';
import { APPS, DEFINITIONS, SERVICE_ACCOUNTS } from '../../../../kube/resources.ts';
import { instancesOf } from '../../../cluster/deletion.ts';
import type { ClusterSession } from '../../../cluster/target.ts';
import { nameOf } from '../../../output/format.ts';
import type { Teardown } from './survey.ts';

interface Found {
  /** What the App's account may not delete or release. */
  forbidden: KubeObject[];
  rightsNote: string | undefined;
  isTornDown: boolean;
}

/** About the teardown of one App. */
export async function notesOn({ client }: ClusterSession, context: ApplyContext, found: Found): Promise<string[]> {
  const { app, store, options } = context;
  const { forbidden, rightsNote, isTornDown } = found;
  const { target, deleteHooks, installations = {} } = store.record;
  const hasHooks = isTornDown && options.prune;
  const installed = Object.keys(installations).filter((key) => installations[key]);
  const account = { namespace: app.metadata.namespace, name: app.spec.serviceAccountName ?? '' };
  const lacksAccount =
    isTornDown &&
    rightsNote &&
    (await ignoreCodes([403], client.get(SERVICE_ACCOUNTS, account).then(Boolean))) === false;
  return [
    target !== LOCAL_TARGET && `Its objects are in the cluster ${target}.`,
    isTornDown && (app.spec.paused || app.spec.canceled) && 'It is paused, which does not stop a teardown.',
    deleteHooks && (hasHooks ? await describeHooks(client, app, deleteHooks) : 'Its delete hooks do not run.'),
    installed.length > 0 && `${listOfNames(installed)} is ${hasHooks ? '' : 'not '}uninstalled.`,
    lacksAccount
      ? `Its account ${account.name} does not exist, and the teardown waits for it.`
      : isTornDown && rightsNote && `Note that ${rightsNote}.`,
    !rightsNote &&
      forbidden.length > 0 &&
      `The teardown will fail: its account may not delete or release ${listOfNames(forbidden.map(nameOf))}.`,
  ].filter((note) => typeof note === 'string');
}

async function describeHooks(client: KubeClient, { metadata }: App, digest: string): Promise<string> {
  const storage = new SecretStorage(client, metadata, 'hooks');
  const stored = (await ignoreCodes([403], storage.get({ digest }))) as Pick<StoredRender, 'objects'> | undefined;
  const hooks = stored?.objects.map((hook) => {
    const events = runsOf(hook)?.filter((name) => name.endsWith('-delete')) ?? [];
    return `${hook.manifest.kind} ${hook.manifest.metadata.name} (${events.join(', ')})`;
  });
  return `Its delete hooks run, and may delete more: ${hooks?.join(', ') ?? `the Secret ${storage.nameOf(digest)} names them, and cannot be read`}.`;
}

/** About what lies outside the deletion: who brings the App back, and who needs what goes. */
export async function notesAround(
  client: KubeClient,
  teardowns: readonly [Teardown, ...Teardown[]],
): Promise<string[]> {
  const [{ object }] = teardowns;
  const local = teardowns.filter(({ context }) => !context?.owner.remote).flatMap(({ previews }) => previews);
  const going = local.filter(({ fate }) => fate === 'goes').map((preview) => preview.object);
  const deleted = new Set(teardowns.flatMap(({ app }) => (app ? appKey(app.metadata) : [])));
  const { namespace } = object.metadata;
  const everywhere = await ignoreCodes([403], client.list<App>(APPS));
  const apps = everywhere ?? (await ignoreCodes([403], client.list<App>(APPS, { namespace })));
  const others = apps?.filter(({ metadata }) => !deleted.has(appKey(metadata))) ?? [];
  const waiting = others.filter((other) => awaitedBy(other).some((key) => deleted.has(key))).map(nameOf);
  const needed = neededBy(
    others,
    going.filter((one) => !isContainer(one)),
  ).map(nameOf);
  return [
    ...(await Promise.all(going.filter(isDefinition).map((one) => describeInstances(client, one, going)))),
    waiting.length > 0 &&
      `These name it or a child in dependsOn or promotion.from, and will take no new revision: ${listOfNames(waiting)}.`,
    needed.length > 0 && `Other Apps need ${listOfNames(needed)}, and will fail without.`,
    !everywhere &&
      `Whether Apps ${apps ? 'in other namespaces ' : ''}depend on it is not known: you may not list them.`,
    await describeReturn(client, object, deleted),
  ].filter((note) => typeof note === 'string');
}

function isDefinition(object: KubeObject): object is Definition {
  return kindKeyOf(object) === kindKeyOf(DEFINITIONS) && object.spec !== undefined;
}

async function describeInstances(
  client: KubeClient,
  definition: Definition,
  going: readonly KubeObject[],
): Promise<string> {
  const batches = await ignoreCodes([403], instancesOf(client, definition));
  const uids = new Set(going.map(({ metadata }) => metadata.uid));
  const left = batches?.flatMap(({ objects }) => objects).filter(({ metadata }) => !uids.has(metadata.uid));
  if (left?.length === 0)
    return `${nameOf(definition)} has no instance left${definition.spec.crd ? ', and takes its CRD along' : ''}.`;
  const which = left ? listOfNames(left.map(nameOf)) : 'you may not list them';
  return `The teardown waits until the instances of ${nameOf(definition)} are gone, and does not delete them: ${which}.`;
}

async function describeReturn(
  client: KubeClient,
  object: KubeObject,
  deleted: ReadonlySet<string>,
): Promise<string | undefined> {
  const instance = isApp(object) && annotationOf(object, ANNOTATION.instance);
  if (instance)
    return `It deploys the instance ${instance}, and IS CREATED AGAIN while that exists. Delete the instance instead.`;
  const key = provenOwnerOf(object);
  if (key === undefined || deleted.has(key)) return undefined;
  const [namespace, name = ''] = key.split('/');
  const exists =
    key.endsWith('@remote') || (await ignoreCodes([403], client.get(APPS, { namespace, name }).then(Boolean)));
  if (exists === false) return undefined;
  return `The App ${parentOf(object)} deploys it, so it IS CREATED AGAIN. To delete it for good, remove it from that App's source.`;
}
