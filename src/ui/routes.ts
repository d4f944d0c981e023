import { appFeed, catalogueFeed, listFeed } from './feeds.ts';
import type { Route } from './route.ts';
import { changes } from './routes/changes.ts';
import { logs } from './routes/logs.ts';
import { objectFeed } from './routes/object.ts';

/** All that the page can ask of the server, besides its files. */
export const ROUTES: Readonly<Record<`${'GET' | 'POST'} /${string}`, Route>> = {
  'GET /live/apps': { feed: listFeed },
  'GET /live/app': { feed: appFeed },
  'GET /live/catalogue': { feed: catalogueFeed },
  'GET /live/object': { feed: objectFeed },
  'GET /logs': { stream: logs },
  'GET /changes': { json: changes },
};
