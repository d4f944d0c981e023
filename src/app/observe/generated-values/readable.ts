import { objectKey } from '../../../api/object.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../../../apply/context.ts';
import { failureOf, whereIs } from '../../../apply/failures.ts';
import { runsOf } from '../../../apply/hooks/marks.ts';
import type { ApplyPlan, PlannedObject } from '../../../apply/plan/plan.ts';
import { NAMESPACE_KIND } from '../../../apply/protection.ts';
import type { Release } from '../../../apply/release.ts';
import { accountUsername, rightsOf } from '../../../apply/rights.ts';
import { mapLimited } from '../../../host/concurrency.ts';
import { hasCode, ignoreCodes } from '../../../kube/errors.ts';
import { NAMESPACES } from '../../../kube/resources.ts';
import { holdsSettings } from './fields.ts';

/**
 * Throws if the account may not read an object that the release has generated values for, and that `deployed` lacks. A
 * deploy would keep those new values, and write them over Helm's as soon as the right was granted.
 */
export async function refuseUnreadable(
  context: ApplyContext,
  { plan, varying = [] }: Release,
  deployed?: ApplyPlan,
): Promise<void> {
  const indexes = new Set(varying.map(({ index }) => index));
  const hooks = [...plan.notDeployed.values()].filter((hook) => holdsSettings(hook.manifest) && runsOf(hook)?.length);
  const wanted = [...plan.objects.values(), ...hooks].filter(
    ({ index, key }) => indexes.has(index) && !deployed?.objects.has(key) && !deployed?.notDeployed.has(key),
  );
  let grantsRights: Promise<boolean> | undefined;
  await mapLimited(wanted, PARALLEL_OBJECTS, async (planned) => {
    try {
      if (planned.resource) await context.client.get(planned.resource, planned.manifest.metadata);
    } catch (error) {
      if (!hasCode(error, 403)) throw error;
      // The right may come only with the deploy, which must then be able to start.
      if (await (grantsRights ??= grantsOwnRights(context, plan))) return;
      if (!(await isInNewNamespace(context, plan, planned))) throw failureOf(error, 'render', whereIs(planned));
    }
  });
}

async function grantsOwnRights({ app, cluster, owner }: ApplyContext, plan: ApplyPlan): Promise<boolean> {
  const account = { namespace: owner.namespace, name: app.spec.serviceAccountName ?? '' };
  const username = owner.remote ? (await cluster.subject()).username : accountUsername(account);
  const manifests = [...plan.objects.values()].map(({ manifest }) => manifest);
  return rightsOf({ username, groups: [] }, manifests).length > 0;
}

/** A dry run tells, since an account may be allowed to create a Namespace before it is allowed to read it. */
async function isInNewNamespace({ client }: ApplyContext, plan: ApplyPlan, { id }: PlannedObject): Promise<boolean> {
  const planned = plan.objects.get(objectKey({ group: '', kind: NAMESPACE_KIND, namespace: '', name: id.namespace }));
  if (planned === undefined) return false;
  return (await ignoreCodes([403, 409], client.create(NAMESPACES, planned.manifest, { dryRun: 'All' }))) !== undefined;
}
