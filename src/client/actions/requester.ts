import type { KubeClient } from '../../kube/client.ts';
import { subjectOf } from '../../kube/subject.ts';

/** Requests to many Apps share one answer. The page's server outlives a login, so it asks again. */
const MAX_AGE_MS = 10_000;
const answers = new WeakMap<KubeClient['transport'], { at: number; username: Promise<string | undefined> }>();

/** The user's name, for the history. Undefined if the cluster does not tell it, which must stop no request. */
export function usernameOf(client: KubeClient): Promise<string | undefined> {
  const known = answers.get(client.transport);
  if (known !== undefined && Date.now() - known.at < MAX_AGE_MS) return known.username;
  const username = subjectOf(client).then(
    (subject) => subject.username,
    () => undefined,
  );
  answers.set(client.transport, { at: Date.now(), username });
  return username;
}
