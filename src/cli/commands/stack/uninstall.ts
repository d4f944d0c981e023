import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import { appKey, type App } from '../../../api/app.ts';
import { isInstanceOf, pluralOf, type Definition, type Instance } from '../../../api/definition.ts';
import { textAt } from '../../../api/json.ts';
import { ownerSelector, provenOwnerOf } from '../../../api/marks.ts';
import { describeObject, idOf, type KubeObject } from '../../../api/object.ts';
import { parseAppSpec } from '../../../api/spec/app.ts';
import { applyOptionsOf } from '../../../api/spec/deploy.ts';
import { protectionOf } from '../../../apply/protection.ts';
import { isCrdOf, resourceOf } from '../../../controllers/definitions/crd.ts';
import { mapLimited } from '../../../host/concurrency.ts';
import type { KubeClient } from '../../../kube/client.ts';
import { ignoreCodes } from '../../../kube/errors.ts';
import { APPS, CRDS, DEFINITIONS, PREDEFINED_APPS, type Resource } from '../../../kube/resources.ts';
import { findTarget, isStackApp, withCluster } from '../../cluster/target.ts';
import type { NamespaceFlags } from '../../flags.ts';
import { nameOf } from '../../output/format.ts';
import { oneLine } from '../../output/terminal.ts';

const POLL_MS = 500;
const DELETES_AT_ONCE = 8;

/** Objects of one kind. */
interface Batch {
  resource: Resource;
  objects: KubeObject[];
}

export function runUninstall(name: string, flags: NamespaceFlags & { yes?: boolean; timeout: number }): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const { client } = cluster;
    const app = (await findTarget(cluster, `app/${name}`)).object as App;
    const refusal = (why: string): Error => new Error(`the App ${appKey(app.metadata)} is left as it is: ${why}`);
    const blocker = uninstallBlockerOf(app);
    if (blocker !== undefined) throw refusal(blocker);
    const labelled = await client.list<Definition>(DEFINITIONS, { labelSelector: ownerSelector(app.metadata) });
    const definitions = definitionsToDelete(app, labelled);
    const batches = (await Promise.all(definitions.map((definition) => instancesOf(client, definition)))).flat();
    const instances = batches.flatMap(({ objects }) => objects);
    const foreign = deployedElsewhere(app, instances);
    if (foreign.length > 0) throw refusal(`first remove these instances from their sources: ${foreign.join(', ')}`);

    console.error('This deletes, with all that they deploy:');
    for (const object of [...instances, ...definitions, app]) console.error(`  ${nameOf(object)}`);
    if (!flags.yes && !process.stdin.isTTY) throw refusal('there is no terminal to ask on. Add --yes');
    if (!flags.yes && !(await isConfirmed())) throw refusal('you did not answer yes');

    const deadline = Date.now() + flags.timeout;
    // Delete the instances first, because their teardown may need an account that the App deploys.
    // Instances that the App itself deploys go with the App, which would otherwise create them again.
    const unowned = batches.map((batch) => ({ ...batch, objects: batch.objects.filter((one) => !provenOwnerOf(one)) }));
    await remove(client, unowned, deadline);
    await remove(client, [{ resource: APPS, objects: [app] }], deadline);
  });
}

/** Returns nothing if the CRD of that name belongs to something other than this definition. */
async function instancesOf(client: KubeClient, definition: Definition): Promise<Batch[]> {
  const { crd } = definition.spec;
  const live = crd && (await client.get(CRDS, { name: `${pluralOf(crd)}.${crd.apiGroup}` }));
  if (crd !== undefined && (live === undefined || !isCrdOf(definition, live))) return [];
  const resource = live ? resourceOf(live) : PREDEFINED_APPS;
  const objects = (await ignoreCodes([404], client.list<Instance>(resource))) ?? [];
  return [{ resource, objects: objects.filter((object) => isInstanceOf(definition, object)) }];
}

/** End of input counts as no. */
async function isConfirmed(): Promise<boolean> {
  process.stderr.write('Go on? [y/N] ');
  const lines = createInterface({ input: process.stdin });
  const { value = '' } = (await lines[Symbol.asyncIterator]().next()) as { value?: string };
  lines.close();
  return /^y(es)?$/i.test(value.trim());
}

/** Deletes by UID, so that an object created after the confirmation survives. */
async function remove(client: KubeClient, batches: readonly Batch[], deadline: number): Promise<void> {
  for (const { resource, objects } of batches) {
    await mapLimited(objects, DELETES_AT_ONCE, ({ metadata }) =>
      ignoreCodes([409], client.delete(resource, metadata, { uid: metadata.uid })),
    );
  }
  for (const { resource, objects } of batches) {
    for (const object of objects) {
      await untilGone(client, resource, object, deadline);
      console.log(`${nameOf(object)} deleted`);
    }
  }
}

async function untilGone(client: KubeClient, resource: Resource, object: KubeObject, deadline: number): Promise<void> {
  for (let lastState = ''; ; await delay(POLL_MS)) {
    const live = await client.get(resource, object.metadata);
    if (live === undefined || live.metadata.uid !== object.metadata.uid) return;
    const state = `${nameOf(object)}: ${textAt(live, 'status', 'friendlyDescription') ?? 'no agent has seen it'}`;
    if (Date.now() > deadline) throw new Error(`not gone within --timeout: ${state}\nRun this command again to go on.`);
    if (state !== lastState && /: Delet/.test(state)) console.error(oneLine(state));
    lastState = state;
  }
}

/** Why deleting this App would not uninstall a stack. */
export function uninstallBlockerOf(app: App): string | undefined {
  const spec = parseAppSpec(app.spec);
  const parent = provenOwnerOf(app);
  if (!isStackApp(app)) return 'it has no stack step';
  if (spec.cluster !== undefined) return 'it deploys to another cluster. Delete the instances there, and then the App';
  if (parent !== undefined) return `the App ${parent} deploys it, and would bring it back. Remove it from that source`;
  if (spec.noopDelete || !applyOptionsOf(spec).prune) return 'noopDelete or prune: false would keep its definitions';
  return undefined;
}

/** The definitions that are deleted with the App. The owner label can be copied, so the identity annotation decides. */
export function definitionsToDelete(app: App, definitions: readonly Definition[]): Definition[] {
  return definitions.filter(
    (definition) => provenOwnerOf(definition) === appKey(app.metadata) && protectionOf(definition).verdict === 'none',
  );
}

/** Describes the instances that another App deploys, and would create again. */
export function deployedElsewhere(app: App, instances: readonly KubeObject[]): string[] {
  return instances.flatMap((instance) => {
    const owner = provenOwnerOf(instance) ?? appKey(app.metadata);
    return owner === appKey(app.metadata) ? [] : `${describeObject(idOf(instance))} (App ${owner})`;
  });
}
