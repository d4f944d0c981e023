import { appKey } from '../../../api/app.ts';
import { clip } from '../../../api/clip.ts';
import { EVENT_TYPES } from '../../../api/spec/notifications.ts';
import { type Forge, repositoryApis } from '../../../fetch/git/repository-api.ts';
import type { Message } from '../message.ts';
import { reasonOf } from '../wording.ts';
import { NOT_HERE_STATUSES, type Post, type Receiver } from './receiver.ts';

const MAX_NAME_LENGTH = 255;
const MAX_DESCRIPTION_LENGTH = 140;
/** GitLab's limit, which is the lowest. */
const MAX_URL_LENGTH = 255;

interface Status {
  state: 'pending' | 'success' | 'failure' | 'skipped';
  name: string;
  description: string;
  url: string | undefined;
}

interface StatusApi {
  forge: Forge;
  /** The path of the API on the forge's host. */
  root: string;
  /** Completes "Check that the token". */
  needs: string;
  body: (status: Status) => object;
  isRepeat?: Post['isRepeat'];
}

/** A receiver that sets a status on the commit of the first git source. */
export function commitStatus({ forge, root, needs, body, isRepeat }: StatusApi): Receiver {
  return {
    events: EVENT_TYPES,
    takes: ({ repository, version }) => repository !== undefined && version?.commit !== undefined,
    requests(message, { secret, http }) {
      const apis = repositoryApis(forge, message.repository ?? '', secret, { http, permission: 'statuses' });
      return apis.map(({ access, headers }) => ({
        url: new URL(`${access.url.href}/statuses/${message.version?.commit?.id}`),
        access,
        headers,
        body: JSON.stringify(body(statusOf(message))),
        isRepeat,
        hint(status) {
          if (status === 401) return 'The token is wrong or has expired.';
          const rights = access.issuer?.hint ?? `Check that the token ${needs}.`;
          // A forge also answers 404 for a repository that the token may not see.
          if (!NOT_HERE_STATUSES.includes(status)) return rights;
          return `${access.url.href} was not found. Any address must be the root of the API, such as https://HOST/${root}. ${rights}`;
        },
      }));
    },
  };
}

/** Anyone who can read the repository sees a commit status, so it has the reason but not the failure's text. */
export function statusOf(message: Message): Status {
  const { app, parent, target, cluster } = message;
  const [state, words] = stateOf(message, target ?? cluster);
  const description = parent ? `${appKey(app)}: ${words}` : words;
  return {
    state,
    name: clip(`towline/${appKey(parent ?? app)}`, MAX_NAME_LENGTH),
    description: clip(description, MAX_DESCRIPTION_LENGTH),
    url: message.links.find(({ url }) => url.length <= MAX_URL_LENGTH)?.url,
  };
}

function stateOf(message: Message, cluster: string): [Status['state'], string] {
  const { failed, version, restored, waitsFor, skipped } = message;
  if (skipped) return ['skipped', `No longer waits on ${cluster}, and was not deployed`];
  if (waitsFor !== undefined) return ['pending', `Waits for ${waitsFor} on ${cluster}`];
  // A rollback of values or of an image returns to the same commit.
  if (restored && restored.commit?.id !== version?.commit?.id) return ['failure', `Rolled back on ${cluster}`];
  return failed ? ['failure', `Failed on ${cluster}: ${reasonOf(message)}`] : ['success', `Deployed on ${cluster}`];
}
