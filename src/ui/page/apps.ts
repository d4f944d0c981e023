import type { Summary } from '../../api/view.ts';
import { shortRevision } from '../../api/wording.ts';
import { h, type Content, type View } from './dom.ts';
import { matching, sorted, STATES } from './filter.ts';
import { badge, empty, gapList, icon, MARK_LABELS, markTags, pageTitle, timeAgo } from './parts.ts';
import { hrefOf, listHref, type Filter } from './route.ts';

/** These states always have a tile. Any other has one only while some App is in it. */
const USUAL_STATES = ['Failed', 'Unhealthy', 'Waiting', 'Progressing', 'Ready'];

/** Keeps a keystroke or an update cheap, however many Apps there are. */
const PAGE_SIZE = 50;

type Change = (change: Partial<Filter>) => void;

export function appsPage(all: readonly Summary[], gaps: readonly string[], filter: Filter, change: Change): Content {
  const candidates = matching(all, filter);
  const inState = candidates.filter(({ state }) => !filter.state || state === filter.state);
  const rows = sorted(inState, filter.sort);
  const count = rows.length === all.length ? String(all.length) : `${rows.length} of ${all.length}`;
  const pages = Math.ceil(rows.length / PAGE_SIZE);
  const page = Math.max(1, Math.min(Number.parseInt(filter.page) || 1, pages));
  const shown = rows.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  const clear = (): void => change({ q: '', state: '', namespace: '', mark: '' });
  const nothing =
    all.length === 0
      ? empty('There is no App yet. Make one with ', h('code', {}, 'towline create URL'), '.')
      : empty('No App matches. ', h('button.plain', { onclick: clear }, 'Clear the filters'));
  return [
    pageTitle('Apps', h('span.count.muted', { role: 'status' }, count)),
    tiles(candidates, filter, change),
    toolbar(all, filter, change),
    gapList(gaps),
    h('div.card.box', { key: 'list' }, rows.length > 0 ? table(shown, filter, change) : nothing),
    pages > 1 && pager(filter, page, pages),
  ];
}

function pager(filter: Filter, page: number, pages: number): View {
  const link = (label: string, to: number): View =>
    to < 1 || to > pages ? h('span', {}, label) : h('a', { href: listHref({ ...filter, page: String(to) }) }, label);
  const content = [link('Previous', page - 1), h('span', {}, `Page ${page} of ${pages}`), link('Next', page + 1)];
  return h('nav.pager.inline.muted', { 'aria-label': 'More Apps' }, content);
}

function tiles(summaries: readonly Summary[], filter: Filter, change: Change): View {
  const buttons = STATES.map((state) => {
    const count = summaries.filter((summary) => summary.state === state).length;
    const isOn = filter.state === state;
    if (count === 0 && !isOn && !USUAL_STATES.includes(state)) return undefined;
    const onclick = (): void => change({ state: isOn ? '' : state });
    const selector = `button.tile.inline.box${count === 0 ? '.none' : ''}`;
    return h(selector, { key: state, 'aria-pressed': String(isOn), onclick }, badge(state), h('b', {}, String(count)));
  });
  return h('div.tiles', { role: 'group', 'aria-label': 'Filter by state' }, buttons);
}

function toolbar(all: readonly Summary[], filter: Filter, change: Change): View {
  const control = (field: keyof Filter, label: string): View['attributes'] => ({
    'aria-label': label,
    value: filter[field],
    oninput: (event) => change({ [field]: (event.target as HTMLInputElement).value }),
  });
  const select = (field: keyof Filter, label: string, choices: string[][]): View => {
    const options = choices.map(([value, text]) => h('option', { key: value, value }, text));
    return h('select.box', control(field, label), options);
  };
  const names = [...new Set([filter.namespace, ...all.map(({ namespace = '' }) => namespace), ''])].sort();
  const namespaces = names.map((name) => [name, name || 'All namespaces']);
  const placeholder = 'Search by name, source, commit, label or error';
  const input = h('input', { id: 'search', type: 'search', placeholder, ...control('q', 'Search') });
  return h('div.toolbar.inline.wrap', { role: 'search' }, [
    h('label.search.inline.box.muted', {}, icon('search'), input, h('kbd.box', {}, '/')),
    select('namespace', 'Namespace', namespaces),
    select('mark', 'Mark', [['', 'Any mark'], ...Object.entries(MARK_LABELS)]),
  ]);
}

function table(rows: readonly Summary[], filter: Filter, change: Change): View {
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

function row(summary: Summary): View {
  const { name, namespace, kind, state, marks, ready, revision, subject, description, deployed } = summary;
  const href = hrefOf(summary);
  const cell = (selector: string, ...content: Content[]): View => h(selector, { role: 'cell' }, content);
  const place = href.startsWith('#/apps/') ? namespace : `${namespace} · ${kind}`;
  // Drop the prefix, which repeats the state column.
  const message = description.replace(/^(Reconcile failed|Reconciling): /, '');
  const commit = [revision && h('code.revision.muted', {}, shortRevision(revision)), subject];
  return h(
    'div.row',
    { key: href, role: 'row' },
    cell('div.name', h('a', { href }, name), h('span.muted', {}, place)),
    cell('div.state.inline.wrap', badge(state), markTags(marks)),
    cell('div.ready', ready),
    cell('div.latest.small', h('span', {}, state === 'Ready' ? commit : message)),
    timeAgo(deployed, 'cell'),
  );
}
