// The teardowns that deleting an App or an instance sets off: its own, its children's, and theirs.
import type { App } from '../../../../api/app.ts';
import { messageOf } from '../../../../api/failure.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { dataOf, type References } from '../../../../api/references.ts';
import { parseAppSpec } from '../../../../api/spec/app.ts';
import { PARALLEL_OBJECTS } from '../../../../apply/context.ts';
import { previewTeardown, type ObjectPreview } from '../../../../apply/preview/teardown.ts';
import { isChildKind } from '../../../../apply/removal/children.ts';
import { mapLimited } from '../../../../host/concurrency.ts';
import { SECRETS } from '../../../../kube/resources.ts';
import { printProgress } from '../../../cluster/request.ts';
import { appOf, type ClusterSession, type Target } from '../../../cluster/target.ts';
import { nameOf } from '../../../output/format.ts';
import { withDryRuns, type DryRunContext, type OpenDryRun } from '../../diff/dry-run.ts';
import { settleContainers } from './containers.ts';
import { settleDependents } from './dependents.ts';
import { notesOn } from './notes.ts';
import { settleVolumes } from './volumes.ts';

/** The teardown of one App. */
export interface Teardown {
  /** The App, or the instance that it deploys. */
  object: KubeObject;
  parent?: Teardown;
  /** These are absent as far as they could not be read. */
  app?: App;
  context?: DryRunContext;
  /** Set if the preview has the user's rights in place of the App's. */
  rightsNote?: string;
  previews: ObjectPreview[];
  /** What could not be read. */
  gaps: string[];
  notes: string[];
}

/** Parents come before their children. */
export function surveyDeletion(
  session: ClusterSession,
  object: KubeObject,
  orphan: boolean,
): Promise<[Teardown, ...Teardown[]]> {
  // Children in one namespace ask for the same lists and rights.
  const cluster = { ...session, client: session.client.with({ answers: new Map() }) };
  return withDryRuns(cluster, async (open) => {
    const root = teardownOf(object);
    const teardowns: [Teardown, ...Teardown[]] = [root];
    const seen = new Set<unknown>([object.metadata.uid]);
    for (let level = [root]; level.length > 0; teardowns.push(...level)) {
      if (level.length > PARALLEL_OBJECTS) printProgress(`Reading the objects of ${level.length} child Apps`);
      const children = await mapLimited(level, PARALLEL_OBJECTS, async (teardown) => {
        try {
          await preview(cluster, open, teardown, orphan);
        } catch (error) {
          teardown.gaps.push(`its objects: ${messageOf(error)}`);
        }
        seen.add(teardown.app?.metadata.uid);
        return childrenOf(teardown);
      });
      // Apps can deploy each other.
      level = children.flat().filter(({ object: { metadata } }) => !seen.has(metadata.uid) && seen.add(metadata.uid));
    }
    await settleContainers(teardowns);
    settleDependents(teardowns);
    await settleVolumes(teardowns);
    return teardowns;
  });
}

function teardownOf(object: KubeObject, parent?: Teardown): Teardown {
  return { object, parent, previews: [], gaps: [], notes: [] };
}

async function preview(cluster: ClusterSession, open: OpenDryRun, teardown: Teardown, orphan: boolean): Promise<void> {
  const app = await appOf(cluster, await wholeOf(cluster, teardown.object));
  teardown.app = app;
  const spec = parseAppSpec(app.spec);
  // Without `stored` no sibling claims an object, and the agent asks none for an App that a person deletes.
  const { context, rightsNote } = await open({
    app,
    spec,
    stored: undefined,
    references: await kubeconfigOf(cluster, app),
  });
  const whyAllStay = orphan ? '--orphan leaves it' : spec.noopDelete ? 'the App has noopDelete' : undefined;
  const { previews, gaps, forbidden } = await previewTeardown(context, whyAllStay);
  Object.assign(teardown, { context, rightsNote, previews, gaps });
  teardown.notes = await notesOn(cluster, context, { forbidden, rightsNote, isTornDown: !whyAllStay });
}

/** The contents of a Namespace or CRD were listed as metadata only. */
async function wholeOf({ client, discovery }: ClusterSession, object: KubeObject): Promise<Target> {
  const resource = (await discovery.apis()).find(object.apiVersion, object.kind);
  const whole = resource && (object.spec ? object : await client.get(resource, object.metadata));
  if (resource === undefined || whole === undefined) throw new Error(`${nameOf(object)} cannot be read`);
  return { resource, object: whole as Target['object'] };
}

async function kubeconfigOf({ client }: ClusterSession, { metadata, spec }: App): Promise<References> {
  const name = spec.cluster?.kubeconfigSecretRef.name;
  const secret = name === undefined ? undefined : await client.get(SECRETS, { namespace: metadata.namespace, name });
  return () => {
    if (secret === undefined) throw new Error(`there is no Secret ${name}, and the teardown waits for that kubeconfig`);
    return dataOf(secret);
  };
}

async function childrenOf(teardown: Teardown): Promise<Teardown[]> {
  const { context, previews, gaps } = teardown;
  const apis = await context?.cluster.discovery.apis();
  const children = previews
    .filter(({ fate, object }) => fate === 'goes' && isChildKind(apis?.find(object.apiVersion, object.kind)))
    .map(({ object }) => object);
  if (!context?.owner.remote) return children.map((object) => teardownOf(object, teardown));
  gaps.push(...children.map((child) => `the objects of ${nameOf(child)}, which that cluster's agent tears down`));
  return [];
}
