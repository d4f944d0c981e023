import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test as base, expect } from 'vitest';
import type { App } from '../../src/api/app.ts';
import type { JsonMap } from '../../src/api/json.ts';
import { LABEL } from '../../src/api/marks.ts';
import type { KubeObject } from '../../src/api/object.ts';
import type { KubeClient } from '../../src/kube/client.ts';
import { ignoreCodes } from '../../src/kube/errors.ts';
import { Reflector } from '../../src/kube/reflector.ts';
import { APPS, DEFINITIONS } from '../../src/kube/resources.ts';
import { isNewer } from '../../src/kube/versions.ts';
import { admin } from './cluster.ts';
import type { GitRepository } from './git-repository.ts';
import { GitServer } from './git-server.ts';
import { statusViolations } from './invariants.ts';
import { account, appOf, binding, manifest, namespace, role, withMetadata } from './manifests.ts';
import { Objects } from './objects.ts';
import { TestApp, type Content } from './test-app.ts';

export const EVERYTHING = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];

export interface TenantOptions {
  /** Of the account `deployer`: all in the cluster (the default), or these rules in its namespace. */
  rules?: JsonMap[];
  /** Default: the shared cluster's admin. */
  client?: KubeClient;
  /** Its Apps are left to an agent of the test's own, which serves this shard. True names it like the namespace. */
  shard?: string | true;
}

/** A namespace with an account. Every version of every App in it is checked against the status invariants. */
export class Tenant extends Objects {
  /** Every version of its Apps so far. */
  readonly seen: App[] = [];
  /** For kinds of its own. */
  readonly group = `${this.namespace}.example.com`;
  readonly deployer = { namespace: this.namespace, name: 'deployer' };
  private readonly definitions: KubeObject[] = [];
  private readonly reflector = new Reflector<App>(
    this.client,
    APPS,
    { namespace: this.namespace },
    {
      transform: (app) => app as App,
      listed: (apps) => this.seen.push(...apps),
      changed: (app) => this.seen.push(app),
    },
  );

  constructor(
    readonly git: GitServer,
    private readonly options: TenantOptions,
  ) {
    super(options.client ?? admin, `t-${randomBytes(4).toString('hex')}`);
  }

  async setUp(): Promise<this> {
    const { rules } = this.options;
    await this.create(namespace(this.namespace));
    await this.create(account('deployer'));
    if (rules === undefined) {
      await this.create(binding(this.namespace, 'ClusterRole/cluster-admin', this.deployer, 'ClusterRoleBinding'));
    } else {
      await this.create(role('deployer', rules));
      await this.create(binding('deployer', 'Role/deployer', this.deployer));
    }
    return this;
  }

  /** The App as the watch last reported it, if that is a newer version. */
  newestOf(app: App): App {
    const last = this.seen.findLast(({ metadata }) => metadata.name === app.metadata.name) ?? app;
    return isNewer(last.metadata.resourceVersion ?? '', app.metadata.resourceVersion) ? last : app;
  }

  override create(object: KubeObject, fieldManager?: string): Promise<KubeObject> {
    if (object.kind === DEFINITIONS.kind) this.definitions.push(object);
    return super.create(object, fieldManager);
  }

  repository(name: string): Promise<GitRepository> {
    return this.git.createRepository(`${this.namespace}-${name}`);
  }

  /** Makes a repository and an App that deploys it. `apply` stands for `deploy[0].apply`. */
  async app(content: Content, { name = 'app', apply, ...spec }: JsonMap & { name?: string } = {}): Promise<TestApp> {
    const repository = await this.repository(name);
    const fetch = [{ git: { url: repository.url } }];
    const app = await this.handle(name, repository, { fetch, deploy: apply && [{ apply }], ...spec }).push(content);
    await this.create(app.manifest);
    return app;
  }

  /** The same, once it has succeeded. */
  async deployed(content: Content, spec?: JsonMap & { name?: string }): Promise<TestApp> {
    const app = await this.app(content, spec);
    await app.succeeded();
    return app;
  }

  /** Makes an admission policy for this namespace, which takes a moment to hold. */
  async refuse(group: string, resource: string, unlessValid: JsonMap): Promise<KubeObject> {
    const { namespace: name } = this;
    const admission = (kind: string, spec: JsonMap): Promise<KubeObject> =>
      this.create(manifest('admissionregistration.k8s.io/v1', kind, name, { spec }));
    const matchConstraints = {
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } },
      resourceRules: [
        { apiGroups: [group], apiVersions: ['*'], operations: ['CREATE', 'UPDATE'], resources: [resource] },
      ],
    };
    await admission('ValidatingAdmissionPolicyBinding', { policyName: name, validationActions: ['Deny'] });
    return admission('ValidatingAdmissionPolicy', { matchConstraints, validations: [unlessValid] });
  }

  /** For an App that something else creates. */
  handle(name: string, repository: GitRepository, spec: JsonMap = {}): TestApp {
    const { shard } = this.options;
    const labels = shard === undefined ? undefined : { [LABEL.shard]: shard === true ? this.namespace : shard };
    return new TestApp(this, withMetadata(appOf(name, spec), { labels }), repository);
  }

  /** Takes its definitions and Apps from the agent without a teardown, so that they cost the other tests nothing. */
  async close(): Promise<void> {
    this.reflector.stop();
    const unserved = { metadata: { labels: { [LABEL.shard]: 'unserved' }, finalizers: null } };
    for (const definition of this.definitions) await ignoreCodes([404], this.patch(definition, unserved));
    const apps = await this.client.list(APPS, { namespace: this.namespace });
    // A parent that is still served would create a deleted child again, and that would poll the port of a later test.
    for (const { metadata } of apps) await ignoreCodes([404], this.client.patch(APPS, metadata, unserved));
    for (const { metadata } of apps) await this.client.delete(APPS, metadata);
    expect(this.seen.flatMap(statusViolations)).toEqual([]);
  }
}

interface Fixtures {
  git: GitServer;
  newTenant: (options?: TenantOptions) => Promise<Tenant>;
  tenant: Tenant;
}

export const test = base.extend<Fixtures>({
  async git({ task }, use) {
    const root = await mkdtemp(join(tmpdir(), `towline-${task.id}-`));
    const git = new GitServer({ root, env: process.env, cachesPolls: true });
    await git.start();
    await use(git);
    await git.stop();
    await rm(root, { recursive: true, force: true });
  },
  async newTenant({ git }, use) {
    const tenants: Tenant[] = [];
    await use((options = {}) => {
      const tenant = new Tenant(git, options);
      tenants.push(tenant);
      return tenant.setUp();
    });
    await Promise.all(tenants.map((tenant) => tenant.close()));
  },
  tenant: async ({ newTenant }, use) => use(await newTenant()),
});
