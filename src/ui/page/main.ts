import type { CatalogueUpdate, DetailUpdate, ListUpdate } from '../protocol.ts';
import { Actions } from './actions/actions.ts';
import { appPage } from './app/app.ts';
import { HistoryView } from './app/history.ts';
import { knownAppPage } from './app/known-app.ts';
import { cataloguePage } from './catalogue.ts';
import { Connection } from './connection.ts';
import { patch, type Content } from './dom.ts';
import { Fleet } from './fleet/fleet.ts';
import { frame, restoreTheme } from './frame.ts';
import { handleKeys, KEYS_DIALOG } from './keys.ts';
import { hrefWithin, objectQueryOf } from './object/object-route.ts';
import { ObjectPage } from './object/object.ts';
import { keepingPlace, lastList, navigate, rememberList } from './places.ts';
import { feedOf, listHref, routeOf, type Filter } from './route.ts';

/** How often ages such as "3m ago" are redrawn. */
const TICK_MS = 10_000;

const connection = new Connection(draw);
const actions = new Actions(connection, draw);
const fleet = new Fleet(changeFilter);
let route = routeOf(location.hash);
let page = (): Content => undefined;
let objectPage: ObjectPage | undefined;

function draw(): void {
  keepingPlace(() => {
    const content = page();
    patch(document.body, [frame(route, connection, lastList(), content), KEYS_DIALOG]);
    return content !== undefined;
  });
}

function changeFilter(change: Partial<Filter>): void {
  if (route.page !== 'apps') return;
  route = { page: 'apps', filter: { ...route.filter, page: '', ...change } };
  rememberList(listHref(route.filter));
  draw();
  if (location.hash !== lastList()) history.replaceState(history.state, '', lastList());
}

function open(from?: string): void {
  const wasList = from !== undefined && route.page === 'apps';
  navigate(from, !wasList && [lastList(), from?.split('?')[0]].includes(location.hash));
  const opened = (route = routeOf(location.hash));
  const url = feedOf(opened);
  const objectQuery = objectQueryOf(location.hash);
  page = () => undefined;
  objectPage?.close();
  if (opened.page === 'apps') {
    rememberList(listHref(opened.filter));
    page = () => route.page === 'apps' && fleet.page(route.filter);
    if (!wasList) connection.follow(url, (update: ListUpdate) => fleet.update(update));
  } else if (opened.page === 'catalogue') {
    connection.follow(url, (update: CatalogueUpdate) => (page = () => cataloguePage(update)), { isWhole: true });
  } else if (objectQuery !== undefined) {
    objectPage = new ObjectPage({ ...opened, back: lastList() }, objectQuery, connection, draw);
    page = () => objectPage?.view();
  } else {
    const historyView = new HistoryView(draw);
    const row = fleet.rowAt(location.hash);
    page = () => (connection.state === 'Stale' && row ? knownAppPage(row) : undefined);
    const place = { ...opened, back: lastList(), redraw: draw };
    const show = (update: DetailUpdate): void => {
      page = () => appPage(update, place, historyView, actions.views(opened, update.offers));
    };
    connection.follow(url, show, { isWhole: true });
  }
  const title = opened.page === 'app' ? opened.name : opened.page === 'apps' ? 'Apps' : 'Catalogue';
  document.title = `${title} · Towline`;
  draw();
}

function go(address: string): void {
  const from = location.hash;
  history.pushState(null, '', address);
  open(from);
}

restoreTheme();
history.scrollRestoration = 'manual';
addEventListener('hashchange', ({ oldURL }) => open(new URL(oldURL).hash));
handleKeys({
  toList: () => route.page !== 'apps' && go(lastList()),
  up: () => route.page !== 'apps' && go(objectQueryOf(location.hash) ? hrefWithin({}) : lastList()),
});
setInterval(draw, TICK_MS);
open();
