// What the change removes, and whether the Apps may remove it.
import { appKey } from '../../../../api/app.ts';
import { ANNOTATION, annotationOf } from '../../../../api/marks.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { contains, isContainer, protectionOf } from '../../../../apply/protection.ts';
import { pruneKeepReasons } from '../../../../apply/removal/prune.ts';
import { mapLimited } from '../../../../host/concurrency.ts';
import { ignoreCodes } from '../../../../kube/errors.ts';
import { pathOf, type Resource } from '../../../../kube/resources.ts';
import type { CheckedApp } from '../apps.ts';
import type { Deployer, Entry, Layout } from './layout.ts';
import { PARALLEL_REQUESTS, type Sandbox } from './sandbox.ts';
import { refusalOf, type Refusal } from './write.ts';

/** An object of the base that its App no longer renders. */
export interface Leftover {
  entry: Entry;
  live: KubeObject;
  resource: Resource;
  /** The App as the change has it. Undefined if the change removes it. */
  successor?: Deployer;
  /** A kept object only loses the App's marks. */
  isKept: boolean;
  /** The rights that this takes. */
  verbs: string[];
}

export async function leftoversOf({ client }: Sandbox, base: Layout, head: Layout): Promise<Leftover[]> {
  const successors = new Map(head.deployers.map((deployer) => [deployer.id, deployer]));
  const untouched = new Set(head.untouched);
  const leftovers = await mapLimited(base.deployers, PARALLEL_REQUESTS, async (deployer) => {
    const successor = successors.get(deployer.id);
    const { context, app, isByHand } = successor ?? deployer;
    if (!context.options.prune || (successor === undefined && app.spec?.noopDelete)) return [];
    const found: Pick<Leftover, 'entry' | 'live' | 'resource'>[] = [];
    for (const entry of deployer.entries) {
      const { resource, manifest } = entry.planned;
      if (resource === undefined || entry.isRun || untouched.has(entry) || stays(entry, successor, head)) continue;
      found.push({
        entry,
        resource,
        live: (await ignoreCodes([422], client.get(resource, manifest.metadata))) ?? manifest,
      });
    }
    const objects = found.map(({ live }) => live).filter(({ metadata }) => metadata.uid !== undefined);
    const whyNeeded = successor && (await pruneKeepReasons(context, successor, objects));
    const scopes = new Set(successor?.entries.map(({ planned }) => planned.scope));
    return found.map((leftover): Leftover => {
      const { live, entry } = leftover;
      const isOccupied =
        isContainer(live) && [...head.declared.values()].some(({ planned }) => contains(live, planned.id));
      const isKept = isOccupied || protectionOf(live).verdict === 'keep' || whyNeeded?.(live) !== undefined;
      // The agent's own watch finds a leftover of a kind that the App still deploys there.
      const verbs = [scopes.has(entry.planned.scope) ? 'get' : 'list', isKept ? 'patch' : 'delete'];
      return { ...leftover, successor, isKept, verbs: isByHand ? [] : verbs };
    });
  });
  return leftovers.flat();
}

/** Whether the App still renders the object, or another takes it over as it is. Any other App waits until it is gone. */
function stays({ planned: { key }, deployer }: Entry, successor: Deployer | undefined, head: Layout): boolean {
  if (successor?.plan.objects.has(key) || successor?.plan.notDeployed.has(key)) return true;
  const taker = head.declared.get(key);
  if (taker === undefined) return false;
  const nameOf = (app: CheckedApp | undefined): string | undefined => app && appKey(app.manifest.metadata);
  const [from, to] = [deployer.app, taker.deployer.app];
  const relatives = [nameOf(to), nameOf(to.parent)];
  return (
    deployer.isByHand ||
    taker.deployer.isByHand ||
    annotationOf(taker.planned.manifest, ANNOTATION.takeFrom) === nameOf(from) ||
    nameOf(to.parent) === nameOf(from) ||
    (from.parent !== undefined && relatives.includes(nameOf(from.parent)))
  );
}

/** Why an admission policy would not let the App delete the object. Rights are asked for apart. */
export async function denialOf(sandbox: Sandbox, leftover: Leftover): Promise<Refusal | undefined> {
  const { entry, live, resource, successor, isKept } = leftover;
  if (isKept) return undefined;
  const body = { apiVersion: 'v1', kind: 'DeleteOptions', dryRun: ['All'] };
  const { client } = (successor ?? entry.deployer).context;
  const request = (): Promise<unknown> =>
    client.request({ method: 'DELETE', path: pathOf(resource, live.metadata), body });
  const refusal = await refusalOf(sandbox, entry, request);
  return refusal?.reason === 'Denied' ? { ...refusal, stage: successor ? 'prune' : 'teardown' } : undefined;
}

/** A Namespace or CRD stays in the sandbox, where no controller would empty it. So does an object that was never stored. */
export async function remove({ client, settler }: Sandbox, { live, resource, isKept }: Leftover): Promise<void> {
  if (isKept || isContainer(live) || live.metadata.uid === undefined) return;
  const removal = async (): Promise<void> => {
    const terminating = await client.delete(resource, live.metadata);
    if (terminating !== undefined) await client.patch(resource, live.metadata, { metadata: { finalizers: null } });
  };
  await ignoreCodes([403, 404, 422], removal());
  settler.wrote(live);
}
