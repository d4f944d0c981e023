import type { JsonMap } from '../../../src/api/json.ts';
import { answerWith } from '../servers/web.ts';
import { shell } from './fixtures.ts';
import { exposed } from './network.ts';

/** Records which containers have really run, also after their pods are gone. */
export interface Journal {
  entries: string[];
  /** A container that adds this entry, and then succeeds. */
  writer(entry: string): JsonMap;
  /** Keeps the writers of this entry running, until the function that it gives is called. */
  hold(entry: string): () => void;
}

export async function startJournal(): Promise<Journal> {
  const entries: string[] = [];
  const holds = new Map<string, Promise<void>>();
  const local = await answerWith(({ url = '' }, response) => {
    entries.push(url.slice(1));
    void Promise.resolve(holds.get(url.slice(1))).then(() => response.end());
  });
  const url = await exposed(local);
  return {
    entries,
    writer: (entry) => shell(`wget -q -O - ${url}/${entry}`),
    hold(entry) {
      let release = (): void => undefined;
      holds.set(entry, new Promise((resolve) => (release = resolve)));
      return release;
    },
  };
}
