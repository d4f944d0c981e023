// Which App an action is for, and whether the user may change it.
import { z } from 'zod';
import type { App } from '../../api/app.ts';
import type { Instance } from '../../api/definition.ts';
import { ACTIONS } from '../../client/actions/actions.ts';
import { appKindNamed, isApp } from '../../client/kinds.ts';
import type { ClusterReader } from '../../client/reader.ts';
import { verifiedAppOf } from '../../client/view/summary.ts';
import { untilAborted } from '../../host/concurrency.ts';
import { isAllowed, rightTo } from '../../kube/access-review.ts';
import type { KubeClient } from '../../kube/client.ts';
import { named } from '../../kube/lists.ts';
import { APPS } from '../../kube/resources.ts';
import { HttpError } from '../route.ts';
import type { ActionName, ActionRequest, TargetName } from './protocol.ts';

const MAX_REVISION_LENGTH = 4096;
/** The page is not held up for longer by the review of a right. */
const REVIEW_MS = 3000;

const objectName = z.string().regex(/^[a-z0-9][a-z0-9.-]{0,252}$/);
const actionRequest = z.strictObject({
  kind: z.string(),
  namespace: objectName,
  name: objectName,
  action: z.enum(Object.keys(ACTIONS) as ActionName[]),
  args: z
    .strictObject({
      force: z.boolean(),
      revision: z.string().max(MAX_REVISION_LENGTH),
      number: z.int().min(1),
      plan: z.string(),
    })
    .partial(),
  digest: z.string().default(''),
});

/** `object` is the App itself, or the instance that it deploys. */
export interface Target {
  object: App | Instance;
  app: App;
}

export function parseRequest(body: unknown): ActionRequest {
  const { data, error } = actionRequest.safeParse(body);
  if (data !== undefined) return data;
  const [issue] = error.issues;
  throw new HttpError(400, `${issue?.path.join('.') || 'the request'}: ${issue?.message}`);
}

/** A text says why there is no App to act on. */
export async function readTarget(reader: ClusterReader, { kind, ...address }: TargetName): Promise<Target | string> {
  const resource = appKindNamed(reader.apis, kind);
  const found = resource ? await reader.list<App | Instance>(resource, named(address)) : [];
  if (found === undefined) return reader.gaps.join(' ');
  return found[0] ? targetOf(reader, found[0]) : `There is no ${address.name} in the namespace ${address.namespace}.`;
}

export async function targetOf(reader: ClusterReader, object: App | Instance): Promise<Target | string> {
  if (isApp(object)) return { object, app: object };
  const address = object.status?.app;
  const found = address ? await reader.list<App>(APPS, named(address), true) : [];
  if (found === undefined)
    return `It is deployed by an App in the namespace ${address?.namespace}, which you may not read.`;
  const app = verifiedAppOf(object, found[0]);
  return app ? { object, app } : 'It has no App to act on.';
}

/** Every action patches the App. Throws if the right cannot be reviewed. */
export async function denialOf(
  client: KubeClient,
  { metadata: { namespace, name } }: App,
): Promise<string | undefined> {
  const right = rightTo('patch', APPS, { namespace, name });
  if (await untilAborted(isAllowed(client, right), AbortSignal.timeout(REVIEW_MS))) return undefined;
  return `You may not change this App. That needs the right to patch Apps in the namespace ${namespace}.`;
}
