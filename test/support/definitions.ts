import { expect } from 'vitest';
import type { App } from '../../src/api/app.ts';
import type { Definition, Instance } from '../../src/api/definition.ts';
import type { JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import type { Condition } from '../../src/api/status.ts';
import { eventually } from './eventually.ts';
import type { GitRepository } from './git-repository.ts';
import { statusViolations } from './invariants.ts';
import { appOf, manifest, withMetadata } from './manifests.ts';
import type { Tenant } from './tenant.ts';

export const SHOWS_VALUES = {
  'map.yaml.njk': `apiVersion: v1
kind: ConfigMap
metadata: {name: '{{ app.name }}'}
data: {host: '{{ values.host }}', size: '{{ values.size | default(0) }}'}
`,
};

export function schemaOf(properties: JsonMap, more: JsonMap = {}): JsonMap {
  return {
    type: 'object',
    properties: { host: { type: 'string' }, size: { type: 'integer' }, ...properties },
    ...more,
  };
}

/** A definition of the kind Site in the tenant's own group, with its repository. */
export class TestDefinition {
  readonly manifest: KubeObject;
  readonly crd: KubeObject;

  constructor(
    private readonly tenant: Tenant,
    readonly repository: GitRepository,
    { app, ...spec }: JsonMap = {},
  ) {
    const template = { spec: appOf('', { fetch: [{ git: { url: repository.url } }], ...(app as JsonMap) }).spec };
    const crd = { apiGroup: tenant.group, version: 'v1', name: 'Site' };
    this.manifest = manifest('towline.dev/v1alpha1', 'AppDefinition', tenant.namespace, {
      spec: { crd, template, ...spec },
    });
    this.crd = manifest('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `sites.${tenant.group}`);
  }

  /** `spec.app` stands for `template.spec`. */
  static async served(tenant: Tenant, files: Record<string, string>, spec?: JsonMap): Promise<TestDefinition> {
    const definition = new TestDefinition(tenant, await tenant.repository('site'), spec);
    await definition.repository.commit(files);
    await tenant.create(definition.manifest);
    await definition.is({ type: 'Ready', status: 'True' });
    return definition;
  }

  site(name: string, spec: JsonMap, namespace = this.tenant.namespace): KubeObject {
    return withMetadata(manifest(`${this.tenant.group}/v1`, 'Site', name, { spec }), { namespace });
  }

  /** Creates an instance, and waits until it is Ready. */
  async ready(...site: Parameters<TestDefinition['site']>): Promise<Instance> {
    const instance = this.site(...site);
    await this.tenant.create(instance);
    return conditionOn<Instance>(this.tenant, instance, READY);
  }

  async edit(spec: JsonMap, like: Partial<Condition> = READY): Promise<Definition> {
    await this.tenant.patch(this.manifest, { spec });
    return this.is(like);
  }

  is(like: Partial<Condition>): Promise<Definition> {
    return conditionOn(this.tenant, this.manifest, like);
  }
}

export const READY: Partial<Condition> = { type: 'Ready', status: 'True' };

export function failing(reason: string, message = /./): Partial<Condition> {
  return { type: 'ReconcileFailed', reason, message: expect.stringMatching(message) as string };
}

/** Waits until an instance or a definition has a condition like this one for its generation. */
export async function conditionOn<T extends Instance | Definition>(
  tenant: Tenant,
  object: KubeObject,
  like: Partial<Condition>,
): Promise<T> {
  const live = await eventually(async () => {
    const found = (await tenant.live(object)) as T;
    const { conditions, friendlyDescription } = found.status ?? {};
    const wanted = { ...like, observedGeneration: found.metadata.generation };
    expect(
      conditions?.find(({ type }) => type === like.type),
      friendlyDescription,
    ).toMatchObject(wanted);
    return found;
  });
  if (live.kind !== 'AppDefinition') {
    const { app: _app, url: _url, ...status } = (live as Instance).status ?? {};
    expect(statusViolations({ ...live, status } as App)).toEqual([]);
  }
  return live;
}

export function appBehind({ status }: Instance): KubeObject {
  return { apiVersion: 'towline.dev/v1alpha1', kind: 'App', metadata: status?.app ?? { name: '' } };
}
