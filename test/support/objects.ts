import { textAt } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import type { KubeClient } from '../../src/kube/client.ts';
import { Discovery } from '../../src/kube/discovery.ts';
import { PODS, type Resource } from '../../src/kube/resources.ts';
import { BEHAVIOUR_ANNOTATION } from '../../src/sandbox/pod-status.ts';
import { eventually } from './eventually.ts';

const discoveries = new WeakMap<KubeClient, Discovery>();

/** An admin's access to objects, each named by a manifest. One that names no namespace is in `namespace`. */
export class Objects {
  private readonly discovery: Discovery;

  constructor(
    readonly client: KubeClient,
    readonly namespace: string,
  ) {
    this.discovery = discoveries.get(client) ?? new Discovery(client);
    discoveries.set(client, this.discovery);
  }

  async get(object: KubeObject): Promise<KubeObject | undefined> {
    return this.client.get(await this.resourceOf(object), this.placed(object).metadata);
  }

  /** Waits until it exists. */
  live(object: KubeObject): Promise<KubeObject> {
    return eventually(async () => {
      const live = await this.get(object);
      if (live === undefined) throw new Error(`${object.kind} ${object.metadata.name} does not exist`);
      return live;
    });
  }

  async gone(object: KubeObject): Promise<void> {
    await eventually(async () => {
      const live = await this.get(object);
      if (live !== undefined)
        throw new Error(
          `still there: ${JSON.stringify({ ...live, metadata: { ...live.metadata, managedFields: undefined } })}`,
        );
    });
  }

  /** The names of those that exist and are not being deleted. */
  async present(...objects: KubeObject[]): Promise<string[]> {
    const live = await Promise.all(objects.map((object) => this.get(object)));
    return live.flatMap((object) => (object && !object.metadata.deletionTimestamp ? object.metadata.name : []));
  }

  async uid(object: KubeObject): Promise<string | undefined> {
    return (await this.live(object)).metadata.uid;
  }

  /** A CRD is awaited until its kind is served, so that an App that is made next finds it. */
  async create(object: KubeObject, fieldManager = 'test'): Promise<KubeObject> {
    const resource = await this.resourceOf(object);
    const created = await this.client.create(resource, this.placed(object), { fieldManager });
    if (object.kind === 'CustomResourceDefinition') {
      const [group = '', kind = ''] = [textAt(object, 'spec', 'group'), textAt(object, 'spec', 'names', 'kind')];
      await eventually(async () => (await this.discovery.newestApis()).versionsOf({ group, kind }).length > 0);
    }
    return created;
  }

  async patch(object: KubeObject, patch: object, fieldManager = 'test', subresource?: string): Promise<KubeObject> {
    return this.client.patch(await this.resourceOf(object), this.placed(object).metadata, patch, {
      fieldManager,
      subresource,
    });
  }

  async delete(object: KubeObject): Promise<void> {
    await this.client.delete(await this.resourceOf(object), this.placed(object).metadata);
  }

  /** Ends the pods of a Job whose image is tagged `hang`, with success. */
  async finishJob(name: string): Promise<void> {
    await eventually(async () => {
      const pods = await this.client.list(PODS, { namespace: this.namespace, labelSelector: `job-name=${name}` });
      for (const pod of pods) await this.patch(pod, { metadata: { annotations: { [BEHAVIOUR_ANNOTATION]: 'ok' } } });
      return pods.length > 0;
    });
  }

  async list(like: KubeObject, labelSelector?: string): Promise<KubeObject[]> {
    return this.client.list(await this.resourceOf(like), {
      namespace: this.placed(like).metadata.namespace,
      labelSelector,
    });
  }

  private placed(object: KubeObject): KubeObject {
    return { ...object, metadata: { namespace: this.namespace, ...object.metadata } };
  }

  private async resourceOf({ apiVersion, kind }: KubeObject): Promise<Resource> {
    const find = async (maxAgeMs: number): Promise<Resource | false> =>
      (await this.discovery.apis(maxAgeMs)).find(apiVersion, kind) ?? false;
    return ((await find(Infinity)) || (await eventually(() => find(0)))) as Resource;
  }
}
