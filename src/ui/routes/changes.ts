import type { App } from '../../api/app.ts';
import type { Changes } from '../../api/view.ts';
import { readChanges } from '../../client/changes.ts';
import { APPS } from '../../kube/resources.ts';
import { HttpError, type PageRequest } from '../route.ts';

/** The diff of one deploy against `from`, or else against the one before. */
export async function changes({ client, query }: PageRequest): Promise<Changes> {
  const [namespace, name, number, from] = ['namespace', 'name', 'number', 'from'].map((field) => query.get(field));
  if (!namespace || !name || ![number, from ?? number].every((text) => /^\d+$/.test(text ?? '')))
    throw new HttpError(400, 'name an App and a deploy');
  const app = await client.get<App>(APPS, { namespace, name });
  if (app === undefined) throw new HttpError(404, 'the App is gone');
  return readChanges(client, app, Number(number), from ? Number(from) : undefined);
}
