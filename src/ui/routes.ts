import { catalogueFeed } from './feeds.ts';
import { appPageFeed, listFeed } from './fleet/feeds.ts';
import type { Route } from './route.ts';
import { act, outcome } from './routes/act.ts';
import { changes } from './routes/changes.ts';
import { confirmation } from './routes/confirmation.ts';
import { logs } from './routes/logs.ts';
import { objectFeed } from './routes/object.ts';
import { pendingChanges } from './routes/pending-changes.ts';

/** All that the page can ask of the server, besides its files. */
export const ROUTES: Readonly<Record<`${'GET' | 'POST'} /${string}`, Route>> = {
  'GET /live/apps': { feed: listFeed },
  'GET /live/app': { feed: appPageFeed },
  'GET /live/catalogue': { feed: catalogueFeed },
  'GET /live/object': { feed: objectFeed },
  'GET /logs': { stream: logs },
  'GET /changes': { json: changes },
  'GET /pending-changes': { json: pendingChanges },
  'POST /confirmation': { json: confirmation },
  'POST /act': { json: act },
  'GET /outcome': { json: outcome },
};
