import type { FleetRow } from '../../fleet/protocol.ts';
import { h, type Content, type View } from '../dom.ts';
import { badge, markTags, timeAgo } from '../parts.ts';
import { hrefOf, type Filter } from '../route.ts';
import { pageOf, sorted } from './filter.ts';
import { latestOf, pager, placeOf, type Change, type FleetView } from './fleet-parts.ts';

/** Keeps a keystroke or an update cheap, however many Apps there are. */
const PAGE_SIZE = 50;

export const listView: FleetView = (all, { sort }) => ({
  members: sorted(all, sort),
  draw(matches, filter, change) {
    const shown = pageOf(matches, PAGE_SIZE, filter);
    return [h('div.card.box', { key: 'list' }, table(shown.items, filter, change)), pager(filter, shown)];
  },
});

function table(rows: readonly FleetRow[], filter: Filter, change: Change): View {
  const heading = (name: string, label: string, sort?: string): View => {
    const order = filter.sort !== sort ? undefined : sort === 'deployed' ? 'descending' : 'ascending';
    const content = sort === undefined ? label : h('button.plain', { onclick: () => change({ sort }) }, label);
    return h(`div.${name}`, { role: 'columnheader', 'aria-sort': order }, content);
  };
  const headings = [
    heading('name', 'Name', 'name'),
    heading('state', 'State', ''),
    heading('ready', 'Objects'),
    heading('latest', 'Latest'),
    heading('when', 'Deployed', 'deployed'),
  ];
  const head = h('div.row.head.muted', { role: 'row' }, headings);
  return h('div.apps', { role: 'table', 'aria-label': 'Apps' }, head, h('div', { role: 'rowgroup' }, rows.map(row)));
}

function row(app: FleetRow): View {
  const { key, name, state, marks, ready, deployed } = app;
  const cell = (selector: string, ...content: Content[]): View => h(selector, { role: 'cell' }, content);
  return h(
    'div.row',
    { key, role: 'row' },
    cell('div.name', h('a.stop', { href: hrefOf(app), title: name }, name), h('span.muted', {}, placeOf(app))),
    cell('div.state.inline.wrap', badge(state), markTags(marks)),
    cell('div.ready', ready),
    cell('div.latest.small', latestOf(app)),
    timeAgo(deployed, 'cell'),
  );
}
