import type { App } from '../../../../api/app.ts';
import { messageOf } from '../../../../api/failure.ts';
import { CLI_FIELD_MANAGER } from '../../../../api/marks.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { isApp } from '../../../../client/kinds.ts';
import { retry } from '../../../../host/retry.ts';
import type { KubeClient } from '../../../../kube/client.ts';
import { hasCode, ignoreCodes } from '../../../../kube/errors.ts';
import { APPS, type Resource } from '../../../../kube/resources.ts';
import type { Target } from '../../../cluster/target.ts';
import { nameOf } from '../../../output/format.ts';

/** The agent writes the status at any time, which fails a write that names a version. */
const ON_CONFLICT = { maxAttempts: 10, isRetriable: (error: unknown): boolean => hasCode(error, 409) };

/** Deletes the App or instance that was previewed, unless it or its `app` was replaced or has another spec. */
export async function deleteAsPreviewed(
  client: KubeClient,
  { resource, object }: Target,
  app: App | undefined,
): Promise<void> {
  if (app !== undefined && !isApp(object)) await readUnchanged(client, APPS, app);
  await deleteUnchanged(client, resource, object, 'Background');
}

/**
 * Deletes an App, or an instance with its `app`, and nothing else. The App has `noopDelete` before the deletion begins,
 * so no agent finds it deleted without that, however late it looks.
 */
export async function orphan(client: KubeClient, { resource, object }: Target, app: App): Promise<void> {
  const setNoopDelete = (noopDelete: boolean | null): Promise<App> =>
    client.patch<App>(
      APPS,
      app.metadata,
      { metadata: { uid: app.metadata.uid }, spec: { noopDelete } },
      { fieldManager: CLI_FIELD_MANAGER },
    );
  const marked = await setNoopDelete(true);
  if (object.metadata.deletionTimestamp !== undefined) return;
  try {
    // A parent or a definition may take `noopDelete` back. The policy Orphan then keeps the objects.
    await deleteUnchanged(client, resource, isApp(object) ? marked : object, 'Orphan');
  } catch (error) {
    if (app.spec.noopDelete) throw error;
    // Only after a refusal is it certain that no deletion has begun.
    if (!hasCode(error, 403, 422)) throw new Error(`${messageOf(error)}. ${nameOf(app)} now has noopDelete`);
    await setNoopDelete(app.spec.noopDelete ?? null);
    throw error;
  }
  // A definition no longer writes to the App of a deleted instance.
  if (!isApp(object)) await ignoreCodes([404, 409, 422], setNoopDelete(true));
}

async function deleteUnchanged(
  client: KubeClient,
  resource: Resource,
  object: KubeObject,
  policy: 'Background' | 'Orphan',
): Promise<void> {
  await retry(ON_CONFLICT, async () => {
    const live = await readUnchanged(client, resource, object);
    if (live === undefined) return;
    const { uid, resourceVersion } = live.metadata;
    await client.delete(resource, live.metadata, { uid, resourceVersion }, policy);
  });
}

/** Undefined if it is gone. */
async function readUnchanged(
  client: KubeClient,
  resource: Resource,
  object: KubeObject,
): Promise<KubeObject | undefined> {
  const live = await client.get(resource, object.metadata);
  const { uid, generation } = object.metadata;
  if (live === undefined || (live.metadata.uid === uid && live.metadata.generation === generation)) return live;
  const change = live.metadata.uid === uid ? 'has changed' : 'was deleted and created again';
  throw new Error(`${nameOf(object)} ${change} since the preview, and is not deleted. Run the command again`);
}
