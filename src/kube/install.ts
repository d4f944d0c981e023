import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../api/failure.ts';
import { listAt, textAt } from '../api/json.ts';
import { INSTALL_FIELD_MANAGER } from '../api/marks.ts';
import { describeObject, idOf, type KubeObject } from '../api/object.ts';
import type { KubeClient } from './client.ts';
import type { Resource } from './resources.ts';

const ESTABLISH_TIMEOUT_MS = 30_000;

/** Only for Towline's own manifests, whose kinds have regular plurals and which always name their namespace. */
export function resourceOf({ apiVersion, kind, metadata }: KubeObject): Resource {
  return {
    apiVersion,
    kind,
    plural: `${kind.toLowerCase().replace(/y$/, 'ie')}s`,
    namespaced: metadata.namespace !== undefined,
  };
}

/** The image of the installed agent, if the Deployment among `objects` exists in the cluster. */
export async function installedImage(client: KubeClient, objects: readonly KubeObject[]): Promise<string | undefined> {
  const deployment = objects.find(({ kind }) => kind === 'Deployment');
  return imageOf(deployment && (await client.get(resourceOf(deployment), deployment.metadata)));
}

/** The agent's image in its Deployment. */
export function imageOf(deployment: KubeObject | undefined): string | undefined {
  const agent = listAt(deployment, 'spec', 'template', 'spec', 'containers').find(
    (item) => textAt(item, 'name') === 'agent',
  );
  return textAt(agent, 'image');
}

/** Applies Towline's own manifests in order. Once it resolves, their CRDs are served. */
export async function install(
  client: KubeClient,
  objects: readonly KubeObject[],
  onApplied?: (name: string) => void,
): Promise<void> {
  for (const object of objects) {
    const name = describeObject(idOf(object));
    try {
      await client.apply(resourceOf(object), object, INSTALL_FIELD_MANAGER);
      if (object.kind === 'CustomResourceDefinition') await established(client, object);
    } catch (error) {
      throw new Error(`cannot apply ${name}: ${messageOf(error)}`, { cause: error });
    }
    onApplied?.(name);
  }
}

async function established(client: KubeClient, crd: KubeObject): Promise<void> {
  const deadline = Date.now() + ESTABLISH_TIMEOUT_MS;
  while (Date.now() < deadline) {
    const conditions = listAt(await client.get(resourceOf(crd), crd.metadata), 'status', 'conditions');
    if (conditions.some((item) => textAt(item, 'type') === 'Established' && textAt(item, 'status') === 'True')) return;
    await delay(50);
  }
  throw new Error(`it was not established within ${ESTABLISH_TIMEOUT_MS / 1000} s`);
}
