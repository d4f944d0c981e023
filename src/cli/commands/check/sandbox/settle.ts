// The API server judges requests from caches that follow its store. Each cache gets changes in order, so once it shows
// a marker that was written last, all that was written before is in force.
import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { selects } from '../../../../api/label-selector.ts';
import { canonicalJson, listAt, valueAt } from '../../../../api/json.ts';
import { conditionOf } from '../../../../api/live-status.ts';
import { groupOf, kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import type { LabelSelector } from '../../../../api/spec/generators.ts';
import { CRD_KIND, NAMESPACE_KIND } from '../../../../apply/protection.ts';
import { isAllowed } from '../../../../kube/access-review.ts';
import type { KubeClient } from '../../../../kube/client.ts';
import type { Discovery } from '../../../../kube/discovery.ts';
import { isRefusal } from '../../../../kube/errors.ts';
import { install } from '../../../../kube/install.ts';
import { CLAIMS, CLUSTER_ROLES, CONFIG_MAPS, CRDS, PODS, type Resource } from '../../../../kube/resources.ts';
import * as marker from './markers.ts';
import { POLICY, POLICY_BINDING } from './stored.ts';

const POLL_MS = 20;
const TIMEOUT_MS = 120_000;
const QUOTAS: Resource = { apiVersion: 'v1', kind: 'ResourceQuota', plural: 'resourcequotas', namespaced: true };

/** Waits until what was written or deleted takes effect. */
export class Settler {
  private readonly kinds = new Set<string>();
  private readonly crds = new Set<string>();
  private round = 0;

  constructor(
    private readonly client: KubeClient,
    private readonly discovery: Discovery,
    private readonly signal: AbortSignal,
  ) {}

  wrote(object: KubeObject): void {
    const isRbac = groupOf(object.apiVersion) === marker.RBAC;
    this.kinds.add(isRbac ? marker.RBAC : kindKeyOf(object));
    if (kindKeyOf(object) === CRD_KIND) this.crds.add(object.metadata.name);
  }

  async settle(): Promise<void> {
    const kinds = new Set(this.kinds);
    this.kinds.clear();
    if (this.round++ === 0) await install(this.client, [marker.namespace(0)]);
    if (kinds.has(CRD_KIND)) await this.settleKinds();
    if (kinds.has(QUOTAS.kind)) await this.settleQuotas();
    await Promise.all([
      kinds.has(marker.RBAC) && this.settleRights(),
      kinds.has(NAMESPACE_KIND) && this.settleNamespaces(),
      kinds.has('LimitRange') && this.settleLimits(),
      (kinds.has(POLICY) || kinds.has(POLICY_BINDING)) && this.settlePolicies(),
    ]);
  }

  private async settleKinds(): Promise<void> {
    for (const name of this.crds) {
      await this.until(`the CRD ${name}`, async () => {
        const crd = await this.client.get(CRDS, { name });
        return conditionOf(crd, 'Established')?.isTrue || conditionOf(crd, 'NamesAccepted')?.isTrue === false;
      });
    }
    this.crds.clear();
    await install(this.client, [marker.crd(this.round)]);
    const version = `${marker.GROUP}/v${this.round}`;
    await this.until('the CRDs', async () => (await this.discovery.apis(0)).groupVersions.includes(version));
  }

  private async settleQuotas(): Promise<void> {
    await this.until('the quotas', async () => (await this.client.list(QUOTAS)).every(isCounted));
    await install(this.client, [marker.quota(this.round)]);
    await this.untilRefused('the quotas', PODS, marker.largePod(), `limited: requests.ephemeral-storage=${this.round}`);
  }

  private async settleRights(): Promise<void> {
    await this.until('the aggregated roles', async () => isAggregated(await this.client.list(CLUSTER_ROLES)));
    const { objects, user, rights } = marker.rights(this.round);
    await install(this.client, objects);
    const client = this.client.with({ user });
    for (const right of rights) await this.until('the roles and their bindings', () => isAllowed(client, right));
  }

  private async settleNamespaces(): Promise<void> {
    await install(this.client, [marker.namespace(this.round)]);
    await this.untilRefused('the labels of namespaces', PODS, marker.pod(), `baseline:v1.${this.round}"`);
  }

  private async settleLimits(): Promise<void> {
    await install(this.client, [marker.limitRange(this.round)]);
    await this.untilRefused('the limit ranges', CLAIMS, marker.claim(), `is ${this.round},`);
  }

  private async settlePolicies(): Promise<void> {
    await install(this.client, marker.policy(this.round));
    await this.untilRefused('the admission policies', CONFIG_MAPS, marker.configMap(this.round), `(${this.round})`);
  }

  private untilRefused(what: string, resource: Resource, object: KubeObject, text: string): Promise<void> {
    return this.until(what, () =>
      this.client.create(resource, object, { dryRun: 'All' }).then(
        () => false,
        (error: unknown) => (isRefusal(error) ? error.message.includes(text) : Promise.reject(error as Error)),
      ),
    );
  }

  private async until(what: string, holds: () => Promise<boolean>): Promise<void> {
    const deadline = Date.now() + TIMEOUT_MS;
    while (!(await holds())) {
      if (Date.now() > deadline) throw new Error(`${what} took no effect in the sandbox within ${TIMEOUT_MS / 1000} s`);
      await delay(POLL_MS, undefined, { signal: this.signal });
    }
  }
}

/** Whether the controller has taken up a quota's present limits. */
function isCounted(quota: KubeObject): boolean {
  return isDeepStrictEqual(valueAt(quota, 'spec', 'hard'), valueAt(quota, 'status', 'hard'));
}

/** Whether each aggregated role, such as `edit`, has exactly the rules of the roles that it selects. */
function isAggregated(roles: readonly KubeObject[]): boolean {
  const rulesOf = (some: readonly KubeObject[]): Set<string> =>
    new Set(some.flatMap((role) => listAt(role, 'rules').map(canonicalJson)));
  return roles.every((role) => {
    const selectors = listAt(role, 'aggregationRule', 'clusterRoleSelectors') as LabelSelector[];
    const isTemplate = (other: KubeObject): boolean =>
      other !== role && selectors.some((selector) => selects(selector, other.metadata.labels ?? {}));
    if (selectors.length === 0) return true;
    const wanted = rulesOf(roles.filter(isTemplate));
    // The controller leaves the rules of a role's own manifest alone until it has something to put there.
    return wanted.size === 0 || isDeepStrictEqual(wanted, rulesOf([role]));
  });
}
