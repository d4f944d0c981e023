import { randomBytes } from 'node:crypto';
import type { App } from '../../api/app.ts';
import { CLI_FIELD_MANAGER } from '../../api/marks.ts';
import { withRequester } from '../../api/requests.ts';
import { timeOf } from '../../api/status.ts';
import type { KubeClient } from '../../kube/client.ts';
import { APPS } from '../../kube/resources.ts';
import type { Proposal } from './action.ts';
import { usernameOf } from './requester.ts';

/** Makes the change with the client's rights, and returns the App. It fails if the App was deleted and created again. */
export async function send(client: KubeClient, app: App, { change }: Pick<Proposal, 'change'>): Promise<App> {
  if (change === undefined) return app;
  const { annotations, spec } = change(`${timeOf(new Date())}-${randomBytes(3).toString('hex')}`);
  const signed = annotations && withRequester(annotations, await usernameOf(client));
  const patch = { metadata: { uid: app.metadata.uid, annotations: signed }, spec };
  return client.patch<App>(APPS, app.metadata, patch, { fieldManager: CLI_FIELD_MANAGER });
}
