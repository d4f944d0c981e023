import { catalogueFeed } from './feeds.ts';
import { appPageFeed, listFeed } from './fleet/feeds.ts';
import type { Route } from './route.ts';
import { changes } from './routes/changes.ts';

/** All that the page can ask of the server, besides its files. */
export const ROUTES: Readonly<Record<`${'GET' | 'POST'} /${string}`, Route>> = {
  'GET /live/apps': { feed: listFeed },
  'GET /live/app': { feed: appPageFeed },
  'GET /live/catalogue': { feed: catalogueFeed },
  'GET /changes': { json: changes },
};
