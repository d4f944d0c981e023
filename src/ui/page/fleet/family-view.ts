// The tree of parents and children, with the keys of ARIA's tree pattern.
import { counted } from '../../../api/wording.ts';
import { h, type Content, type View } from '../dom.ts';
import { badge, markTags, timeAgo } from '../parts.ts';
import { hrefOf, listHref, type Filter } from '../route.ts';
import { descendantsOf, forestOf, linesOf, type Branch, type Line } from './family.ts';
import { isFiltered, pageOf } from './filter.ts';
import { latestOf, pager, placeOf, totalOf, troubleCounts, whyUnknown, type FleetView } from './fleet-parts.ts';

/** A tree that fits one page starts open. */
const PAGE_SIZE = 50;
const MAX_INDENT = 8;
const CIRCULAR = 'Circular parents';
/** Letters that are typed within this time spell one name. */
const TYPING_MS = 700;

/** What the user has opened or closed. What was chosen under a filter lasts until the filter changes. */
const opened = { always: new Map<string, boolean>(), filtered: new Map<string, boolean>(), filter: '' };
/** The key of the line that Tab stops at. */
let cursor = '';
let typed = { text: '', time: 0 };

export const familyView: FleetView = (all, { under }) => {
  const roots = forestOf(all, under);
  const branches = descendantsOf(roots);
  const unseen = new Set(branches.filter(({ row }) => !row).map(({ key }) => key));
  const circular = new Set(roots.filter(({ isCircular }) => isCircular).map(({ key }) => key));
  return {
    members: branches.map(({ row }) => row).filter((row) => row !== undefined),
    alsoShown: ({ key, parent = '' }) =>
      unseen.has(parent) ? `${parent} Unknown ${whyUnknown(parent)}` : circular.has(key) ? CIRCULAR : '',
    nothing: under ? `There is no App ${under} here.` : undefined,
    draw(matches, filter, change) {
      const chosen = choicesFor(filter);
      const wanted = isFiltered(filter) ? new Set(matches) : undefined;
      const currentLines = (): Line[] => linesOf(roots, wanted, chosen, branches.length <= PAGE_SIZE);
      const lines = currentLines();
      const shown = pageOf(lines, PAGE_SIZE, filter);
      // A page starts with the ancestors of its first line.
      const ancestors: Line[] = [];
      for (let at = shown.items[0]?.parent; at && ancestors.length < MAX_INDENT; at = at.parent) ancestors.unshift(at);
      const visible = [...ancestors, ...shown.items];
      const redraw = (): void => change({ page: filter.page });
      const turnTo = ({ branch }: Line, among: readonly Line[]): void => {
        const page = Math.floor(among.findIndex((line) => line.branch === branch) / PAGE_SIZE) + 1;
        change({ page: page > 1 ? String(page) : '' });
      };
      const setOpen = (line: Line, isOpen: boolean, some = [line]): void => {
        for (const { branch } of some) chosen.set(branch.key, isOpen);
        turnTo(line, currentLines());
      };
      const moveTo = (line: Line | undefined): void => {
        if (line === undefined) return;
        if (!visible.includes(line)) turnTo(line, lines);
        document.querySelector<HTMLElement>(`.kin[data-key="${CSS.escape(line.branch.key)}"]`)?.focus();
      };
      const onkeydown = (event: Event): void => {
        const line = lines.find(({ branch }) => branch.key === (event.target as HTMLElement).dataset.key);
        if (line && press(event as KeyboardEvent, line, lines, { moveTo, setOpen })) event.preventDefault();
      };
      const stop = visible.find(({ branch }) => branch.key === cursor) ?? visible[0];
      const items = visible.map((line) => item(line, line === stop, () => setOpen(line, !line.isOpen), redraw));
      return [
        h('div.family.card.box', { key: 'tree', role: 'tree', 'aria-label': 'Parents and children', onkeydown }, items),
        pager(filter, shown),
      ];
    },
  };
};

function choicesFor(filter: Filter): Map<string, boolean> {
  if (!isFiltered(filter)) return opened.always;
  const address = listHref({ ...filter, page: '' });
  if (opened.filter !== address) opened.filtered.clear();
  opened.filter = address;
  return opened.filtered;
}

interface Controls {
  moveTo: (line: Line | undefined) => void;
  /** Opens or closes `line`, or else `some`, and stays on the page that has `line`. */
  setOpen: (line: Line, isOpen: boolean, some?: Line[]) => void;
}

/** Returns whether the key was the tree's. Enter follows a line's link by itself. */
function press(event: KeyboardEvent, line: Line, lines: readonly Line[], { moveTo, setOpen }: Controls): boolean {
  const { key, timeStamp } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return false;
  const index = lines.indexOf(line);
  const siblings = (): Line[] => lines.filter(({ parent }) => parent === line.parent);
  if (key === 'ArrowDown') moveTo(lines[index + 1]);
  else if (key === 'ArrowUp') moveTo(lines[index - 1]);
  else if (key === 'Home') moveTo(lines[0]);
  else if (key === 'End') moveTo(lines.at(-1));
  else if (key === 'ArrowRight' && line.isOpen) moveTo(lines[index + 1]);
  else if (key === 'ArrowRight') setOpen(line, true);
  else if (key === 'ArrowLeft' && !line.isOpen) moveTo(line.parent);
  else if (key === 'ArrowLeft') setOpen(line, false);
  else if (key === ' ' || (key === 'Enter' && !line.branch.row)) setOpen(line, !line.isOpen);
  else if (key === '*') setOpen(line, true, siblings());
  else if (/^[a-z0-9.-]$/i.test(key)) {
    typed = { text: (timeStamp - typed.time < TYPING_MS ? typed.text : '') + key.toLowerCase(), time: timeStamp };
    const start = index + Number(typed.text.length === 1);
    moveTo(
      [...lines.slice(start), ...lines.slice(0, start)].find(({ branch }) => nameOf(branch).startsWith(typed.text)),
    );
  } else return false;
  return true;
}

function nameOf({ key, row }: Branch): string {
  return row?.name ?? key.replace(/^[^/]*\/|@.*$/g, '');
}

function item(
  { branch, level, position, siblings, isOpen }: Line,
  isStop: boolean,
  toggle: () => void,
  redraw: () => void,
): View {
  const { key, row, children, below } = branch;
  const isParent = children.length > 0;
  const onclick = (event: Event): void => {
    event.preventDefault();
    toggle();
  };
  const onfocus = (): void => {
    cursor = key;
    if (!isStop) redraw();
  };
  const attributes = {
    key,
    role: 'treeitem',
    href: row && hrefOf(row),
    tabindex: isStop ? '0' : '-1',
    'data-key': key,
    'aria-level': String(level),
    'aria-posinset': String(position),
    'aria-setsize': String(siblings),
    'aria-expanded': isParent && String(isOpen),
    onfocus,
    onclick: row ? undefined : onclick,
  };
  const guides = Array.from({ length: Math.min(level - 1, MAX_INDENT) }, () => h('span.guide'));
  const place = [row ? placeOf(row) : key.split('/')[0], isParent && counted(totalOf(below), 'App')];
  const name = h(
    'span.name',
    {},
    h('b', { title: nameOf(branch) }, nameOf(branch)),
    h('span.muted', {}, place.filter(Boolean).join(' · ')),
  );
  const twisty = h('span.twisty', { key: 'twisty', onclick: isParent && row ? onclick : undefined });
  return h(`${row ? 'a' : 'div'}.kin.stop`, attributes, [
    h(
      'span.lineage',
      {},
      guides,
      twisty,
      h('span.inline.wrap', {}, name, !isOpen && isParent && h('span.tallies.inline.wrap', {}, troubleCounts(below))),
    ),
    h('span.state.inline.wrap', {}, stateOf(branch)),
    h('span.latest.small', {}, row ? latestOf(row) : h('span.message.muted', {}, whyUnknown(key))),
    timeAgo(row?.deployed),
  ]);
}

function stateOf({ row, isCircular }: Branch): Content {
  if (row === undefined) return h('span.tag', {}, 'Unknown');
  const circle = isCircular && h('span.tag.bad', { title: `Its parent is ${row.parent}` }, CIRCULAR);
  return [badge(row.state), markTags(row.marks), circle];
}
