import type { App } from '../../api/app.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { APPS } from '../../kube/resources.ts';
import { propose } from '../actions/propose.ts';
import type { Confirmation } from '../actions/protocol.ts';
import { denialOf, parseRequest, readTarget } from '../actions/target.ts';
import type { PageRequest } from '../route.ts';

/** What an action would do to the App as it is now. It changes nothing. */
export async function confirmation(request: PageRequest): Promise<Confirmation> {
  const { action, args, ...name } = parseRequest(request.body);
  const target = await readTarget(await request.reader(), name);
  if (typeof target === 'string') return { choices: [], refusal: target };
  const app = action === 'promote' ? await withVerifications(request.client, target.app) : target.app;
  const proposed = propose({ ...target, app }, action, args).confirmation;
  // If the review fails, the answer to the action's patch will tell.
  const denial = await denialOf(request.client, target.app).catch(() => undefined);
  return { ...proposed, refusal: denial ?? proposed.refusal };
}

/** The agent tells an App nothing of a soak in another namespace. The user may be able to read that stage. */
async function withVerifications(client: KubeClient, app: App): Promise<App> {
  const { promotion } = app.status ?? {};
  const stages = (promotion?.from ?? []).map(async (stage) => {
    if (stage.cluster !== undefined || stage.namespace === app.metadata.namespace) return stage;
    const earlier = await ignoreCodes([403], client.get<App>(APPS, stage));
    return { ...stage, verification: earlier?.status?.verification };
  });
  return { ...app, status: { ...app.status, promotion: { ...promotion, from: await Promise.all(stages) } } };
}
