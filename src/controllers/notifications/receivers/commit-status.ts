import { appKey } from '../../../api/app.ts';
import { clip } from '../../../api/clip.ts';
import { EVENT_TYPES } from '../../../api/spec/notifications.ts';
import { type Forge, repositoryApis } from '../../../fetch/git/repository-api.ts';
import type { Message } from '../message.ts';
import { NOT_HERE_STATUSES, type Receiver } from './receiver.ts';

const MAX_NAME_LENGTH = 255;
const MAX_DESCRIPTION_LENGTH = 140;

interface Status {
  state: 'pending' | 'success' | 'failure';
  name: string;
  description: string;
}

interface StatusApi {
  forge: Forge;
  /** The path of the API on the forge's host. */
  root: string;
  /** Completes "Check that the token". */
  needs: string;
  body: (status: Status) => object;
}

/** A receiver that sets a status on the commit of the first git source. */
export function commitStatus({ forge, root, needs, body }: StatusApi): Receiver {
  return {
    events: EVENT_TYPES,
    takes: ({ repository, version }) => repository !== undefined && version?.commit !== undefined,
    takesGroups: false,
    requests(message, { secret, http }) {
      const apis = repositoryApis(forge, message.repository ?? '', secret, { http, permission: 'statuses' });
      return apis.map(({ access, headers }) => ({
        url: new URL(`${access.url.href}/statuses/${message.version?.commit?.id}`),
        access,
        headers,
        body: JSON.stringify(body(statusOf(message))),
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
function statusOf({ app, failed, reason }: Message): Status {
  return {
    state: failed ? 'failure' : 'success',
    name: clip(`towline/${appKey(app)}`, MAX_NAME_LENGTH),
    description: clip(failed ? `Failed: ${reason}` : 'Deployed', MAX_DESCRIPTION_LENGTH),
  };
}
