import type { Summary } from '../../api/view.ts';
import type { CatalogueUpdate, DetailUpdate, ListUpdate } from '../protocol.ts';
import { appPage } from './app.ts';
import { appsPage } from './apps.ts';
import { cataloguePage } from './catalogue.ts';
import { Connection } from './connection.ts';
import { patch, type Content } from './dom.ts';
import { frame, restoreTheme } from './frame.ts';
import { HistoryView } from './history.ts';
import { handleKeys } from './keys.ts';
import { knownAppPage } from './known-app.ts';
import { objectQueryOf } from './object-route.ts';
import { ObjectPage } from './object.ts';
import { feedOf, hrefOf, listHref, routeOf, type Filter } from './route.ts';

/** How often ages such as "3m ago" are redrawn. */
const TICK_MS = 10_000;

const connection = new Connection(draw);
/** The list is kept while an App's page is open, so that it shows at once on the way back. */
let list: { rows: Map<string, Summary>; gaps: string[] } | undefined;
let route = routeOf(location.hash);
let lastList = '#/';
let page = (): Content => undefined;
/** The address of the previous page. Once the new page has content, its link to that address gets the focus. */
let cameFrom: string | undefined;
let objectPage: ObjectPage | undefined;

function draw(): void {
  const focused = document.activeElement;
  const content = page();
  patch(document.body, frame(route, connection, lastList, content));
  if (cameFrom !== undefined && content !== undefined) {
    const row = document.querySelector<HTMLElement>(`.apps a[href="${CSS.escape(cameFrom)}"]`);
    (row ?? document.querySelector('h1'))?.focus({ preventScroll: row === null });
    cameFrom = undefined;
  } else if (focused instanceof HTMLElement && focused !== document.activeElement) {
    // An element loses focus when it is moved, as a row is when its state changes.
    focused.focus({ preventScroll: true });
  }
}

function updateList({ changed, gone, isFirst, gaps }: ListUpdate): void {
  const rows = isFirst || list === undefined ? new Map<string, Summary>() : list.rows;
  for (const [key, summary] of changed) rows.set(key, summary);
  for (const key of gone) rows.delete(key);
  list = { rows, gaps };
}

function changeFilter(change: Partial<Filter>): void {
  if (route.page !== 'apps') return;
  route = { page: 'apps', filter: { ...route.filter, page: '', ...change } };
  lastList = listHref(route.filter);
  draw();
  history.replaceState(null, '', lastList);
}

function open(from?: string): void {
  const opened = (route = routeOf(location.hash));
  const url = feedOf(opened);
  const objectQuery = objectQueryOf(location.hash);
  page = () => undefined;
  objectPage?.close();
  if (opened.page === 'apps') {
    lastList = listHref(opened.filter);
    page = () =>
      list && route.page === 'apps' && appsPage([...list.rows.values()], list.gaps, route.filter, changeFilter);
    connection.follow(url, updateList);
  } else if (opened.page === 'catalogue') {
    connection.follow(url, (update: CatalogueUpdate) => (page = () => cataloguePage(update)), { isWhole: true });
  } else if (objectQuery !== undefined) {
    objectPage = new ObjectPage({ ...opened, back: lastList }, objectQuery, connection, draw);
    page = () => objectPage?.view();
  } else {
    const historyView = new HistoryView(draw);
    const row = [...(list?.rows.values() ?? [])].find((summary) => hrefOf(summary) === location.hash);
    page = () => (connection.state === 'Stale' && row ? knownAppPage(row) : undefined);
    const place = { ...opened, back: lastList };
    connection.follow(url, (update: DetailUpdate) => (page = () => appPage(update, place, historyView)), {
      isWhole: true,
    });
  }
  const title = opened.page === 'app' ? opened.name : opened.page === 'apps' ? 'Apps' : 'Catalogue';
  document.title = `${title} · Towline`;
  cameFrom = from;
  scrollTo(0, 0);
  draw();
}

restoreTheme();
history.scrollRestoration = 'manual';
addEventListener('hashchange', ({ oldURL }) => open(new URL(oldURL).hash));
handleKeys(() => {
  if (route.page === 'apps') return;
  const from = location.hash;
  history.pushState(null, '', lastList);
  open(from);
});
setInterval(draw, TICK_MS);
open();
