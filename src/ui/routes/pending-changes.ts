import type { App } from '../../api/app.ts';
import { recordOf } from '../../api/record.ts';
import type { Changes } from '../../api/view.ts';
import { changesOf } from '../../client/changes.ts';
import { comparePending } from '../../client/pending-diff.ts';
import { APPS } from '../../kube/resources.ts';
import { HttpError, type PageRequest } from '../route.ts';

/** The diff of the release `id`, which waits for approval, against the current deploy, which must still be `from`. */
export async function pendingChanges({ client, query }: PageRequest): Promise<Changes> {
  const [namespace, name, id, from] = ['namespace', 'name', 'id', 'from'].map((field) => query.get(field));
  if (!namespace || !name || !id) throw new HttpError(400, 'name an App and the id of its change');
  const app = await client.get<App>(APPS, { namespace, name });
  if (app === undefined) throw new HttpError(404, 'the App is gone');
  const current = `${recordOf(app)?.deploys?.[0]?.number ?? ''}`;
  if (current !== (from ?? '')) throw new HttpError(409, 'another deploy has begun');
  return changesOf(await comparePending(client, app, id));
}
