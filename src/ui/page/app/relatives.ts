// What an App's page shows of the Apps around it.
import type { Relatives } from '../../fleet/protocol.ts';
import { h, type Content } from '../dom.ts';
import { chainsOf } from '../fleet/chains.ts';
import { STATES } from '../fleet/filter.ts';
import { totalOf, whyUnknown } from '../fleet/fleet-parts.ts';
import { chainView } from '../fleet/stages.ts';
import { badge, card } from '../parts.ts';
import { hrefOf, listHref } from '../route.ts';

export function parentCrumb(relatives: Relatives | undefined): Content {
  if (relatives === undefined) return h('span.parent', {}, 'Reading related Apps…');
  if (relatives.parent === undefined) return undefined;
  const { key, row } = relatives.parent;
  const name = row
    ? h('a', { href: hrefOf(row) }, row.name)
    : h('span', { title: whyUnknown(key) }, key.replace('@remote', ' in another cluster'));
  return h('span.parent', {}, 'Deployed by ', name);
}

export function childrenCard({ key, children = {} }: Partial<Relatives> = {}): Content {
  const href = (state = ''): string => listHref({ view: 'tree', under: key, state });
  const links = STATES.filter((state) => children[state]).map((state) =>
    h('a.chip.inline.box.small', { key: state, href: href(state) }, h('b', {}, String(children[state])), badge(state)),
  );
  const all = h('a', { href: href() }, `Show all ${totalOf(children)} as a tree`);
  return links.length > 0 && card('Children', all, h('div.children.inline.wrap', {}, links));
}

export function chainCard({ key, chain: some }: Partial<Relatives> = {}, redraw: () => void): Content {
  if (some === undefined) return undefined;
  // A later stage may also follow Apps that are neither before nor after this one. Those are not sent.
  const sent = new Set(some.rows.map((row) => row.key));
  const earlier = new Set([key]);
  const byKey = new Map(some.rows.map((row) => [row.key, row]));
  for (const one of earlier) for (const link of byKey.get(one ?? '')?.from ?? []) earlier.add(link.key);
  const rows = some.rows.map((row) => ({
    ...row,
    from: row.from?.filter((link) => earlier.has(link.key) || sent.has(link.key)),
  }));
  const [chain] = chainsOf(rows);
  const label = some.omitted > 0 ? `Show the whole chain, with ${some.omitted} more` : 'Show the whole chain';
  const all = h('a', { href: listHref({ view: 'promotions', under: key }) }, label);
  return (
    chain && card('Promotion', all, chainView(chain, { isWanted: (row) => row.key === key, current: key, redraw }))
  );
}
