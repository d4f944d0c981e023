import { isDeepStrictEqual } from 'node:util';
import type { App } from '../../../api/app.ts';
import { ANNOTATION } from '../../../api/marks.ts';
import { send } from '../../../client/actions/send.ts';
import type { KubeClient } from '../../../kube/client.ts';
import { APPS } from '../../../kube/resources.ts';

/** No commit can mend a root App that cannot fetch. This gives it the sources of its file, and tells whether it did. */
export async function mendSources(client: KubeClient, { metadata, spec: { fetch } }: App): Promise<boolean> {
  const live = await client.get<App>(APPS, metadata);
  const isStuck = /^(fetch|spec):/.test(live?.status?.usefulErrorMessage ?? '');
  if (live === undefined || !isStuck || isDeepStrictEqual(fetch, live.spec.fetch)) return false;
  // Without a sync, the agent may still take the commit with the mistake for the newest, and deploy it again.
  await send(client, live, { change: (id) => ({ annotations: { [ANNOTATION.sync]: id }, spec: { fetch } }) });
  return true;
}
