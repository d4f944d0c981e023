import type { KubeObject } from '../../api/object.ts';
import { ClusterReader } from '../../client/reader.ts';
import type { Lister } from '../../kube/lists.ts';

/** A read may also depend on what no list shows, such as a Secret or a new kind. */
const MAX_AGE_MS = 10_000;

type Read<T> = (reader: ClusterReader) => Promise<T>;

interface UsedList {
  request: Parameters<Lister>;
  /** The objects, or the message of the error. */
  answer: readonly KubeObject[] | string;
}

/** Runs `read` again only if a list that it used has changed, however often the other lists of its feed do. */
export function reusing<T>(read: Read<T>): Read<T> {
  let last: { result: T; time: number; lists: UsedList[] } | undefined;
  return async ({ client, lister, apis }) => {
    // Asking for each list also keeps it watched.
    const isSame = async ({ request, answer }: UsedList): Promise<boolean> => {
      const now = await lister(...request).catch(String);
      if (typeof now === 'string' || typeof answer === 'string') return now === answer;
      return now.length === answer.length && now.every((object, index) => object === answer[index]);
    };
    if (last !== undefined && Date.now() - last.time < MAX_AGE_MS) {
      if ((await Promise.all(last.lists.map(isSame))).every(Boolean)) return last.result;
    }
    const lists: UsedList[] = [];
    const recording: Lister = async (...request) => {
      const answer = lister(...request);
      lists.push({ request, answer: await answer.catch(String) });
      return answer;
    };
    last = undefined;
    const result = await read(new ClusterReader(client, recording, apis));
    last = { result, time: Date.now(), lists };
    return result;
  };
}
