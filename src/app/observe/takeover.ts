import { annotationOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../../apply/context.ts';
import { claimOf } from '../../apply/ownership.ts';
import type { ApplyPlan } from '../../apply/plan/plan.ts';
import { isContainer } from '../../apply/protection.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { SECRETS } from '../../kube/resources.ts';

export interface Takeover {
  /** One of the objects that exist. */
  example: KubeObject;
  /** The revision of their Helm release, or else 1. */
  revision: number;
}

/** Whether an install would take over objects that exist, Namespaces and CRDs aside. */
export async function findTakeover(context: ApplyContext, plan: ApplyPlan): Promise<Takeover | undefined> {
  const { client, owner, options, store } = context;
  // The App's own objects count only if no deploy of this App can have created them, as after `noopDelete`.
  const verdicts = store.record.deploys === undefined ? ['adopt', 'take', 'own'] : ['adopt', 'take'];
  const wanted = [...plan.objects.values()].filter(({ manifest, external }) => !external && !isContainer(manifest));
  const found = await mapLimited(wanted, PARALLEL_OBJECTS, async ({ resource, manifest }) => {
    const live = resource && (await ignoreCodes([403], client.get(resource, manifest.metadata)));
    const isTaken =
      live && !live.metadata.deletionTimestamp && verdicts.includes(claimOf(owner, manifest, live, options).verdict);
    return isTaken ? [live] : [];
  });
  const taken = found.flat();
  return taken[0] && { example: taken[0], revision: await helmRevisionOf(context, taken) };
}

/** Helm keeps each revision of a release in a Secret, and labels it with the number. */
async function helmRevisionOf({ client }: ApplyContext, objects: readonly KubeObject[]): Promise<number> {
  const marked = objects.find((object) => annotationOf(object, 'meta.helm.sh/release-name'));
  if (marked === undefined) return 1;
  const namespace = annotationOf(marked, 'meta.helm.sh/release-namespace') ?? marked.metadata.namespace;
  const labelSelector = `owner=helm,name=${annotationOf(marked, 'meta.helm.sh/release-name')}`;
  const secrets = await ignoreCodes([400, 403], client.list(SECRETS, { namespace, labelSelector, metadataOnly: true }));
  const revisions = (secrets ?? []).map(({ metadata }) => metadata.labels?.version ?? '');
  return Math.max(1, ...revisions.filter((text) => /^\d{1,9}$/.test(text)).map(Number));
}
