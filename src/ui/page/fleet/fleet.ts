import type { FleetRow } from '../../fleet/protocol.ts';
import type { ListUpdate } from '../../protocol.ts';
import { h, type Content, type View } from '../dom.ts';
import { badge, empty, gapList, icon, pageTitle } from '../parts.ts';
import { hrefOf, listHref, type Filter } from '../route.ts';
import { listView } from './apps.ts';
import { familyView } from './family-view.ts';
import { countsOf, MARK_LABELS, matching, STATES } from './filter.ts';
import type { Change, FleetView } from './fleet-parts.ts';
import { promotionsView } from './stages.ts';

const VIEWS: Readonly<Record<Filter['view'], { label: string; view: FleetView }>> = {
  '': { label: 'List', view: listView },
  tree: { label: 'Tree', view: familyView },
  promotions: { label: 'Promotions', view: promotionsView },
};

/** These states always have a tile. Any other has one only while some App is in it. */
const USUAL_STATES = ['Failed', 'Unhealthy', 'Waiting', 'Progressing', 'Ready'];

/** All Apps. They are kept while an App's page is open, so that they show at once on the way back. */
export class Fleet {
  private rows: Map<string, FleetRow> | undefined;
  private gaps: string[] = [];
  /** The last view of the current rows. */
  private arranged: { key: string; view: ReturnType<FleetView>; names: ReadonlySet<string> } | undefined;
  /** There may be thousands, and a view that is the same object as before is not compared. */
  private namespaces: { chosen: string; names: ReadonlySet<string>; select: View } | undefined;

  constructor(private readonly change: Change) {}

  update({ changed, gone, isFirst, gaps }: ListUpdate): void {
    if (isFirst || this.rows === undefined) this.rows = new Map();
    for (const key of gone) this.rows.delete(key);
    for (const row of changed) this.rows.set(row.key, row);
    this.gaps = gaps;
    this.arranged = undefined;
  }

  rowAt(address: string): FleetRow | undefined {
    return [...(this.rows?.values() ?? [])].find((row) => hrefOf(row) === address);
  }

  page(filter: Filter): Content {
    if (this.rows === undefined) return undefined;
    const key = JSON.stringify([filter.view, filter.under, filter.sort]);
    if (this.arranged?.key !== key) {
      const all = [...this.rows.values()];
      const names = new Set(all.map(({ namespace = '' }) => namespace));
      this.arranged = { key, view: VIEWS[filter.view].view(all, filter), names };
    }
    const { view, names } = this.arranged;
    const { members } = view;
    const candidates = matching(members, filter, view.alsoShown);
    const matches = candidates.filter(({ state }) => !filter.state || state === filter.state);
    const count = matches.length === members.length ? String(members.length) : `${matches.length} of ${members.length}`;
    const clear = (): void => this.change({ q: '', state: '', namespace: '', mark: '' });
    const whole = h('a', { href: listHref({ ...filter, under: '', page: '' }) }, 'Show all');
    const nothing =
      members.length > 0
        ? ['No App matches. ', h('button.plain', { onclick: clear }, 'Clear the filters')]
        : this.gaps.length > 0
          ? 'There is nothing to show among the Apps that you may list.'
          : (view.nothing ?? ['There is no App yet. Make one with ', h('code', {}, 'towline create URL'), '.']);
    return [
      pageTitle('Apps', h('span.count.muted', { role: 'status' }, count), viewLinks(filter)),
      this.tiles(candidates, filter),
      this.toolbar(names, filter),
      gapList(this.gaps),
      filter.view &&
        filter.under &&
        h(
          'p.muted.small',
          { key: 'under' },
          `Only the ${filter.view === 'tree' ? 'branch' : 'chain'} of ${filter.under}. `,
          whole,
        ),
      matches.length > 0
        ? view.draw(matches, filter, this.change)
        : h('div.card.box', { key: 'nothing' }, empty(nothing)),
    ];
  }

  private tiles(rows: readonly FleetRow[], filter: Filter): View {
    const counts = countsOf(rows);
    const buttons = STATES.map((state) => {
      const [count, isOn] = [counts[state] ?? 0, filter.state === state];
      if (count === 0 && !isOn && !USUAL_STATES.includes(state)) return undefined;
      const onclick = (): void => this.change({ state: isOn ? '' : state });
      const selector = `button.tile.inline.box${count === 0 ? '.none' : ''}`;
      return h(
        selector,
        { key: state, 'aria-pressed': String(isOn), onclick },
        badge(state),
        h('b', {}, String(count)),
      );
    });
    return h('div.tiles', { role: 'group', 'aria-label': 'Filter by state' }, buttons);
  }

  private toolbar(used: ReadonlySet<string>, filter: Filter): View {
    const control = (field: keyof Filter, label: string): View['attributes'] => ({
      'aria-label': label,
      value: filter[field],
      oninput: (event) => this.change({ [field]: (event.target as HTMLInputElement).value }),
    });
    const select = (field: keyof Filter, label: string, choices: string[][]): View => {
      const options = choices.map(([value, text]) => h('option', { key: value, value }, text));
      return h('select.box', control(field, label), options);
    };
    const [chosen, before] = [filter.namespace, this.namespaces];
    const names = new Set(used).add(chosen).add('');
    if (
      before?.chosen !== chosen ||
      before.names.size !== names.size ||
      [...names].some((one) => !before.names.has(one))
    ) {
      const choices = [...names].sort().map((name) => [name, name || 'All namespaces']);
      this.namespaces = { chosen, names, select: select('namespace', 'Namespace', choices) };
    }
    const placeholder = 'Search by name, source, commit, label or error';
    const input = h('input', { id: 'search', type: 'search', placeholder, ...control('q', 'Search') });
    return h('div.toolbar.inline.wrap', { role: 'search' }, [
      h('label.search.inline.box.muted', {}, icon('search'), input, h('kbd.box', {}, '/')),
      this.namespaces?.select,
      select('mark', 'Mark', [['', 'Any mark'], ...Object.entries(MARK_LABELS)]),
    ]);
  }
}

function viewLinks(filter: Filter): View {
  const links = (Object.keys(VIEWS) as Filter['view'][]).map((view) => {
    const href = listHref({ ...filter, view, under: '', page: '' });
    return h('a', { href, 'aria-current': view === filter.view && 'true' }, VIEWS[view].label);
  });
  return h('nav.views.tabs.inline.box.small', { 'aria-label': 'Views' }, links);
}
