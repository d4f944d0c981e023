import { appKey, type App } from '../../../api/app.ts';
import type { Definition } from '../../../api/definition.ts';
import { ownerSelector, provenOwnerOf } from '../../../api/marks.ts';
import { describeObject, idOf, type KubeObject } from '../../../api/object.ts';
import { parseAppSpec } from '../../../api/spec/app.ts';
import { applyOptionsOf } from '../../../api/spec/deploy.ts';
import { protectionOf } from '../../../apply/protection.ts';
import { mapLimited } from '../../../host/concurrency.ts';
import type { KubeClient } from '../../../kube/client.ts';
import { ignoreCodes } from '../../../kube/errors.ts';
import { APPS, DEFINITIONS } from '../../../kube/resources.ts';
import { followDeletion, instancesOf, whyNotConfirmed, type Batch } from '../../cluster/deletion.ts';
import { findTarget, isStackApp, withCluster } from '../../cluster/target.ts';
import type { NamespaceFlags } from '../../flags.ts';
import { nameOf } from '../../output/format.ts';

const DELETES_AT_ONCE = 8;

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
    const unconfirmed = await whyNotConfirmed(cluster, flags);
    if (unconfirmed !== undefined) throw refusal(unconfirmed);

    const deadline = Date.now() + flags.timeout;
    // Delete the instances first, because their teardown may need an account that the App deploys.
    // Instances that the App itself deploys go with the App, which would otherwise create them again.
    const unowned = batches.map((batch) => ({ ...batch, objects: batch.objects.filter((one) => !provenOwnerOf(one)) }));
    await remove(client, unowned, deadline);
    await remove(client, [{ resource: APPS, objects: [app] }], deadline);
  });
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
      const left = await followDeletion(client, { resource, object }, deadline);
      if (left) throw new Error(`not gone within --timeout: ${left.state}\nRun this command again to go on.`);
    }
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
