// The parts that the list, the tree and the promotions share.
import type { NamedRevision, Summary } from '../../../api/view.ts';
import { shortImages, shortRevision, spanOf, withoutLog } from '../../../api/wording.ts';
import type { FleetRow } from '../../fleet/protocol.ts';
import { h, type Content, type View } from '../dom.ts';
import { statusIcon } from '../parts.ts';
import { listHref, type Filter } from '../route.ts';
import { STATES, type Counts } from './filter.ts';

export type Change = (change: Partial<Filter>) => void;

/** One way to show the fleet. It is called again only when one of its arguments changes, so not for a keystroke. */
export type FleetView = (
  all: readonly FleetRow[],
  arrangement: Pick<Filter, 'under' | 'sort'>,
) => {
  /** The Apps that it shows when nothing is filtered out. */
  members: readonly FleetRow[];
  /** The words that only this view shows of an App, for the search. */
  alsoShown?: (row: FleetRow) => string;
  /** What it says if it has no members. */
  nothing?: Content;
  draw(matches: readonly FleetRow[], filter: Filter, change: Change): Content;
};

export function pager(filter: Filter, { page, pages }: { page: number; pages: number }): Content {
  const link = (label: string, to: number): View =>
    to < 1 || to > pages ? h('span', {}, label) : h('a', { href: listHref({ ...filter, page: String(to) }) }, label);
  const content = [link('Previous', page - 1), h('span', {}, `Page ${page} of ${pages}`), link('Next', page + 1)];
  return pages > 1 && h('nav.pager.inline.muted', { key: 'pager', 'aria-label': 'More Apps' }, content);
}

export function placeOf({ apiVersion, kind, namespace }: FleetRow): string | undefined {
  return kind === 'App' && apiVersion.startsWith('towline.dev/') ? namespace : `${namespace} · ${kind}`;
}

/** The description, without a log or the words that repeat the state, and with the time that a soak or a closed window has left. */
export function messageOf({ description }: Summary): string {
  return withoutLog(description)
    .replace(
      /^Held at .*?\. Reconcile failed: rollback: |(?<=^|\. )(Reconcile failed|Reconciling): |Reconcile succeeded\. |\. Reconcile succeeded$/g,
      '',
    )
    .replace(/(soaks until|opens at) ([\d-]+T[\d:]+Z)/g, (whole, words: string, time: string) => {
      const left = Date.parse(time) - Date.now();
      return left > 0 ? `${words === 'opens at' ? 'opens in' : 'soaks for another'} ${spanOf(left)}` : whole;
    });
}

export function commitLine({ revision, subject, author, images }: Partial<NamedRevision>, label?: string): Content {
  if (!revision) return undefined;
  const hash = h('code.revision.muted', { title: revision }, shortRevision(revision));
  const rest = [author && `by ${author}`, !!images?.length && `with ${shortImages(images)}`];
  const parts = rest.map((text) => text && [' ', h('span.muted', { title: text }, text)]);
  return h('span.commit', {}, h('span', { title: subject }, label && `${label} `, hash, ' ', subject), parts);
}

/** The commit of a Ready App. For any other, why it is not Ready, and the commit that this is about. */
export function latestOf(row: FleetRow): Content {
  if (row.state === 'Ready') return commitLine(row);
  const [next = {}] = row.undeployed;
  const commit = row.state === 'Unhealthy' ? commitLine(row) : commitLine(next, 'New:');
  return [h('span.message', { title: row.description }, messageOf(row)), commit];
}

/** Such as "2 Failed, 1 Waiting". */
export function troubleCounts(counts: Counts): Content {
  const states = STATES.filter((state) => state !== 'Ready' && counts[state]);
  return states.map((state) => h('span.tally.inline.small', { key: state }, String(counts[state]), statusIcon(state)));
}

export function totalOf(counts: Counts): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}

/** Why an App that another one names has no row. */
export function whyUnknown(key: string): string {
  return key.includes('@') ? 'It is in another cluster' : 'It does not exist, or is outside what you can see here';
}
