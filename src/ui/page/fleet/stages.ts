// Promotion chains, as columns of stages.
import { capitalized, someOf } from '../../../api/wording.ts';
import type { FleetRow } from '../../fleet/protocol.ts';
import { h, type Content, type View } from '../dom.ts';
import { badge, markTags, timeAgo } from '../parts.ts';
import { hrefOf } from '../route.ts';
import { chainsOf, stageRank, verdictOf, type Chain, type Stage } from './chains.ts';
import { countsOf, pageOf } from './filter.ts';
import { commitLine, messageOf, pager, placeOf, troubleCounts, whyUnknown, type FleetView } from './fleet-parts.ts';

const CHAINS_A_PAGE = 10;
/** A column shows this many stages at first, and a chain this many columns. */
const FIRST_STAGES = 3;
const FIRST_COLUMNS = 8;
const MORE = 48;
/** A stage says in words what these marks would. */
const SPELLED_MARKS = new Set(['AwaitingPromotion', 'Soaking', 'AwaitingPlan', 'Unverified']);

/** How many more items the user has asked for, by the key of a chain or of one of its columns. */
const extra = new Map<string, number>();

interface Drawing {
  /** These stages come first in their column. */
  isWanted: (row: FleetRow) => boolean;
  /** The key of the App whose page this is. */
  current?: string;
  redraw: () => void;
}

export const promotionsView: FleetView = (all, { under }) => {
  const chains = chainsOf(all).filter((chain) => !under || chain.stages.some(({ key }) => key === under));
  const stages = new Map(chains.flatMap((chain) => chain.stages).map((stage) => [stage.row, stage]));
  return {
    members: [...stages.keys()].filter((row) => row !== undefined),
    alsoShown(row) {
      const unknown = (stages.get(row)?.from ?? []).filter((earlier) => !earlier.row);
      return [
        verdictOf({ row }, Date.now()).text,
        ...unknown.map((stage) => `${stage.key} Unknown ${problemOf(stage)}`),
      ].join(' ');
    },
    nothing: under
      ? `${under} is in no chain.`
      : ['No App has ', h('code', {}, 'promotion.from'), ', with which it deploys what another App has verified.'],
    draw(matches, filter, change) {
      const wanted = new Set<FleetRow | undefined>(matches);
      const found = chains.filter((chain) => chain.stages.some(({ row }) => wanted.has(row)));
      const shown = pageOf(found, CHAINS_A_PAGE, filter);
      const drawing = { isWanted: (row: FleetRow) => wanted.has(row), redraw: () => change({ page: filter.page }) };
      const views = shown.items.map((chain) =>
        h('section.card.box', { key: chain.key, 'aria-label': `The chain of ${chain.key}` }, chainView(chain, drawing)),
      );
      return [h('div.chains.stack', { key: 'chains' }, views), pager(filter, shown)];
    },
  };
};

export function chainView({ key, stages, isCircular }: Chain, drawing: Drawing): Content {
  const columns: Stage[][] = [];
  for (const stage of stages) (columns[stage.column] ??= []).push(stage);
  const first = some(columns, FIRST_COLUMNS, key);
  const views = first.map((column, index) => columnView(column, columns[index - 1] ?? [], `${key} ${index}`, drawing));
  return [
    isCircular && h('p.cycle.bad.small', {}, 'These stages follow each other in a circle, so nothing is promoted.'),
    h('ol.chain', { key: 'chain' }, views, moreButton(columns.slice(first.length).flat(), key, drawing, 'li.column')),
  ];
}

function some<T>(items: readonly T[], first: number, key: string): T[] {
  return items.slice(0, first + (extra.get(key) ?? 0));
}

function moreButton(hidden: readonly Stage[], key: string, { redraw }: Drawing, selector = 'div'): Content {
  const onclick = (): void => {
    extra.set(key, (extra.get(key) ?? 0) + MORE);
    redraw();
  };
  const counts = troubleCounts(countsOf(hidden.map(({ row }) => row).filter((row) => row !== undefined)));
  const button = h('button.plain.inline.wrap.small', { onclick }, `${hidden.length} more`, counts);
  return hidden.length > 0 && h(selector, { key: 'more' }, button);
}

function columnView(column: readonly Stage[], before: readonly Stage[], key: string, drawing: Drawing): View {
  const isOther = ({ row }: Stage): number => Number(row !== undefined && !drawing.isWanted(row));
  // A short column keeps its order, so that its stages stay in their places as they change.
  const ordered =
    column.length <= FIRST_STAGES
      ? column
      : column.toSorted((a, b) => isOther(a) - isOther(b) || stageRank(a) - stageRank(b));
  const first = some(ordered, FIRST_STAGES, key);
  const cards = first.map((stage) => stageView(stage, before, drawing.current));
  return h('li.column', { key }, cards, moreButton(ordered.slice(first.length), key, drawing));
}

function stageView(stage: Stage, before: readonly Stage[], current: string | undefined): View {
  const { key, row, link, from } = stage;
  const { tone, text } = verdictOf(stage, Date.now());
  const followsAll = from.length === before.length && from.every(({ column }) => column === stage.column - 1);
  const origin = !followsAll && h('p.muted', {}, `From ${someOf(from.map(nameOf), 3)}`);
  const verdict = h(`p.verdict.${tone}`, {}, text);
  const attributes = { key, role: 'group', 'aria-label': nameOf(stage), 'aria-current': key === current && 'true' };
  if (row === undefined) {
    const place = link?.cluster ? `${link.namespace}, in the cluster ${link.cluster}` : link?.namespace;
    const heading = h('div.name', {}, h('b', {}, nameOf(stage)), h('span.muted', {}, place));
    const top = h('header', {}, heading, h('span.tag', {}, 'Unknown'));
    return h('div.stage.unknown.small', attributes, top, h('p.muted', {}, problemOf(stage)), verdict);
  }
  const heading = h(
    'div.name',
    {},
    h('a.stop', { href: hrefOf(row), title: row.name }, row.name),
    h('span.muted', {}, placeOf(row)),
  );
  const marks = row.marks.filter((mark) => !SPELLED_MARKS.has(mark));
  const why = [h('p.message', { title: row.description }, messageOf(row)), commitLine(row.undeployed[0] ?? {})];
  return h('div.stage.small', attributes, [
    h('header', {}, heading, badge(row.state)),
    commitLine(row) ?? h('p.muted', {}, 'Nothing deployed'),
    h('div.outcome', {}, verdict, row.deployed && h('span.when.muted', {}, 'deployed ', timeAgo(row.deployed))),
    origin,
    (row.state !== 'Ready' || marks.length > 0) &&
      h(
        'div.awaited',
        { key: 'awaited' },
        marks.length > 0 && h('div.state.inline.wrap', {}, markTags(marks)),
        row.state !== 'Ready' && why,
      ),
  ]);
}

function nameOf({ key, row, link }: Stage): string {
  return row?.name ?? link?.name ?? key;
}

function problemOf({ key, link }: Stage): string {
  return capitalized(link?.problem ?? whyUnknown(key));
}
