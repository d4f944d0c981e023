import type { App } from '../../../../api/app.ts';
import { CLI_FIELD_MANAGER } from '../../../../api/marks.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { isApp } from '../../../../client/kinds.ts';
import { retry } from '../../../../host/retry.ts';
import { suggestFor } from '../../../../host/suggest.ts';
import type { KubeClient } from '../../../../kube/client.ts';
import { hasCode, ignoreCodes, isRefusal } from '../../../../kube/errors.ts';
import { APPS, type Resource } from '../../../../kube/resources.ts';
import type { Target } from '../../../cluster/target.ts';
import { nameOf } from '../../../output/format.ts';
import { ifStoppedHalfway } from './halfway.ts';

/** The agent writes the status at any time, which fails a write that names a version. */
const ON_CONFLICT = { maxAttempts: 10, isRetriable: (error: unknown): boolean => hasCode(error, 409) };

/** What a patch that names a UID gets if that App is gone. */
const GONE = [404, 409, 422];

/** Deletes the App or instance that was previewed, unless it or its `app` was replaced or has another spec. */
export async function deleteAsPreviewed(
  client: KubeClient,
  { resource, object }: Target,
  app: App | undefined,
): Promise<void> {
  if (app !== undefined && !isApp(object)) await readUnchanged(client, APPS, app);
  await retry(ON_CONFLICT, async () => {
    const live = await readUnchanged(client, resource, object);
    if (live === undefined) return;
    const { uid, resourceVersion } = live.metadata;
    await ifStoppedHalfway(
      `The deletion may have begun. See: ${suggestFor(object, 'status')}`,
      () => client.delete(resource, live.metadata, { uid, resourceVersion }),
      mayHaveBeenWritten,
    );
  });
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
  if ((await readUnchanged(client, resource, object)) === undefined) return;
  const state = `${nameOf(app)} may have noopDelete now, with which no deletion removes its objects. To finish: ${suggestFor(object, 'delete', '--orphan')}`;
  await ifStoppedHalfway(state, () => setNoopDelete(true), mayHaveBeenWritten);
  if (object.metadata.deletionTimestamp !== undefined) return;
  const refusal = await ifStoppedHalfway(state, async () => {
    try {
      // A parent or a definition may take `noopDelete` back. The policy Orphan then keeps the objects.
      await client.delete(resource, object.metadata, { uid: object.metadata.uid }, 'Orphan');
    } catch (error) {
      if (mayHaveBeenWritten(error)) throw error;
      await ignoreCodes(GONE, setNoopDelete(app.spec.noopDelete ?? null));
      return error as Error;
    }
    // No parent or definition takes `noopDelete` back from an App that is being deleted.
    await ignoreCodes(GONE, setNoopDelete(true));
    return undefined;
  });
  if (refusal !== undefined) throw refusal;
}

function mayHaveBeenWritten(error: unknown): boolean {
  return !isRefusal(error) && !hasCode(error, 409);
}

/** Undefined if it is gone. */
export async function readUnchanged<T extends KubeObject>(
  client: KubeClient,
  resource: Resource,
  object: T,
): Promise<T | undefined> {
  const live = await client.get<T>(resource, object.metadata);
  const { uid, generation } = object.metadata;
  if (live === undefined || (live.metadata.uid === uid && live.metadata.generation === generation)) return live;
  const change = live.metadata.uid === uid ? 'has changed' : 'was deleted and created again';
  throw new Error(`${nameOf(object)} ${change} since the preview, and is not deleted. Run the command again`);
}
