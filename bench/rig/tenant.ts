import { GROUP, type App } from '../../src/api/app.ts';
import type { KubeObject } from '../../src/api/object.ts';
import type { AppSpecInput } from '../../src/api/spec/app.ts';
import { APPS, NAMESPACES, SERVICE_ACCOUNTS, type Resource } from '../../src/kube/resources.ts';
import { Informer } from './informer.ts';
import type { Rig } from './rig.ts';

const RBAC = 'rbac.authorization.k8s.io';
const ROLE_BINDINGS: Resource = {
  apiVersion: `${RBAC}/v1`,
  kind: 'RoleBinding',
  plural: 'rolebindings',
  namespaced: true,
};
const ROLES: Resource = { ...ROLE_BINDINGS, kind: 'Role', plural: 'roles' };
const ACCOUNT = 'deployer';

export function hasSucceeded({ status }: App): boolean {
  return status?.conditions?.some(({ type }) => type === 'ReconcileSucceeded') ?? false;
}

/** A namespace whose Apps deploy into it, as an account with the `edit` role. */
export class Tenant {
  /** The tenant's Apps, or its instances, whose status has the same fields. */
  readonly apps: Informer<App>;

  private constructor(
    private readonly rig: Rig,
    readonly namespace: string,
    kind: Resource,
  ) {
    this.apps = this.informer(kind);
  }

  static async create(rig: Rig, namespace: string, kind = APPS): Promise<Tenant> {
    await rig.cluster.client.create(NAMESPACES, { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    const tenant = new Tenant(rig, namespace, kind);
    await tenant.create(SERVICE_ACCOUNTS, ACCOUNT, {});
    await tenant.bind('ClusterRole', 'edit');
    return tenant;
  }

  informer<T extends KubeObject>(resource: Resource): Informer<T> {
    const { cluster, signal, options } = this.rig;
    return new Informer(cluster.client, resource, this.namespace, { signal, timeoutSeconds: options.timeoutSeconds });
  }

  async create(resource: Resource, name: string, fields: object): Promise<void> {
    const { apiVersion, kind } = resource;
    const metadata = { namespace: resource.namespaced ? this.namespace : undefined, name };
    await this.rig.cluster.client.create(resource, { apiVersion, kind, metadata, ...fields });
  }

  /** Lets the account deploy Apps, as a parent does. */
  async allowApps(): Promise<void> {
    await this.create(ROLES, APPS.plural, { rules: [{ apiGroups: [GROUP], resources: [APPS.plural], verbs: ['*'] }] });
    await this.bind('Role', APPS.plural);
  }

  specOf(subPath: string, url: string): AppSpecInput {
    const fetch = [{ git: { url, ref: 'main', subPath } }];
    return { serviceAccountName: ACCOUNT, syncPeriod: `${this.rig.options.syncSeconds}s`, fetch };
  }

  /** An App that deploys the folder of its own name. */
  createApp(name: string, url: string, more: Partial<AppSpecInput> = {}): Promise<void> {
    return this.create(APPS, name, { spec: { ...this.specOf(name, url), ...more } });
  }

  async install(name: string, url: string, more?: Partial<AppSpecInput>): Promise<void> {
    await this.createApp(name, url, more);
    await this.apps.until([name], hasSucceeded);
  }

  reach(names: readonly string[], revision: string): Promise<void> {
    return this.apps.until(names, ({ status }) => status?.appliedRevision === revision);
  }

  private bind(kind: string, name: string): Promise<void> {
    const subjects = [{ kind: 'ServiceAccount', name: ACCOUNT, namespace: this.namespace }];
    return this.create(ROLE_BINDINGS, name, { roleRef: { apiGroup: RBAC, kind, name }, subjects });
  }
}
