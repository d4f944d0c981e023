import type { GeneratedStatus, Notice } from '../../../api/status.ts';
import type { EventLine, RelatedApp } from '../../../api/view.ts';
import { foundItems, foundLine, objectLabel, splitLog } from '../../../api/wording.ts';
import type { DetailUpdate } from '../../protocol.ts';
import type { ActionViews } from '../actions/actions.ts';
import { h, type Content } from '../dom.ts';
import { logsLink } from '../object/object-route.ts';
import {
  badge,
  card,
  descriptorFacts,
  detailLine,
  empty,
  factList,
  foldedList,
  gapList,
  icon,
  logTail,
  markTags,
  pageTitle,
  statusIcon,
  timeAgo,
  withTimes,
} from '../parts.ts';
import { hrefOf, listHref } from '../route.ts';
import { alertViews } from './alerts.ts';
import type { HistoryView } from './history.ts';
import { chainCard, childrenCard, parentCrumb } from './relatives.ts';
import { treeView } from './tree.ts';

const NEWEST_EVENTS = 8;

interface Place {
  namespace: string;
  name: string;
  /** The address of the list, with the filter that the user left it with. */
  back: string;
  redraw: () => void;
}

export function appPage(
  { detail, relatives, gaps }: DetailUpdate,
  place: Place,
  historyView: HistoryView,
  actions: ActionViews,
): Content {
  const { namespace, name, back } = place;
  const crumbs = [h('a', { href: back }, 'Apps'), ' / ', h('a', { href: listHref({ namespace }) }, namespace)];
  const top = (...content: Content[]): Content => [
    h('nav.crumbs.muted.small', { 'aria-label': 'Breadcrumbs' }, crumbs, detail && parentCrumb(relatives)),
    pageTitle(name, content),
  ];
  if (detail === undefined) {
    const absent = empty(`There is no ${name} in the namespace ${namespace}.`);
    return [top(), gapList(gaps) || h('div.card.box', {}, absent), actions.dialog];
  }
  const { facts, descriptor, objects, drifted, deferred, kept, history, events, dependsOn } = detail;
  // The list knows more of what a Ready App waits for, and the page agrees with it.
  const row = relatives?.chain.rows.find(({ key }) => key === relatives.key);
  const summary = detail.summary.state === 'Ready' && row?.waiting ? row : detail.summary;
  const tree =
    objects.length > 0
      ? treeView(objects, namespace)
      : empty(detail.unread.objects ? 'Its objects could not all be read.' : 'There are no objects.');
  const main = [
    childrenCard(relatives),
    card('Objects', [summary.ready && `${summary.ready} healthy · `, logsLink()], tree),
    chainCard(relatives, place.redraw),
    generatedCard(detail.generated),
    noticeCard('Drifted', drifted, namespace),
    noticeCard('Not deleted yet', deferred, namespace),
    noticeCard('Kept', kept, namespace),
    history.length > 0 &&
      card('History', 'open a deploy for its diff', historyView.view(history, summary, actions.ofDeploy)),
  ];
  const about = factList(descriptorFacts(descriptor));
  const side = [
    card(
      'Details',
      undefined,
      factList(
        facts.map(({ label, value }) => ({
          label,
          value: value.includes('://') ? breakable(value) : withTimes(value),
        })),
      ),
    ),
    about && card('About', undefined, about),
    relatedCard('Depends on', dependsOn, namespace),
    relatedCard('Needed by', relatives?.neededBy.rows ?? [], namespace, relatives?.neededBy.omitted),
    descriptor?.notes && card('Notes', undefined, h('p.notes.small', {}, descriptor.notes)),
  ];
  return [
    top(
      summary.kind !== 'App' && h('span.tag', {}, summary.kind),
      badge(summary.state),
      markTags(summary.marks),
      descriptor?.description && h('p.lead.muted', {}, descriptor.description),
      actions.buttons,
    ),
    actions.notices,
    h('div.stack', {}, alertViews(detail, summary)),
    gapList(gaps),
    h('div.columns', { key: 'columns' }, [
      h('div.stack', {}, main),
      h('div.side.stack', {}, side),
      card('Events', 'newest first', eventList(events, namespace, detail.unread.events)),
    ]),
    actions.dialog,
  ];
}

/** Lets an address wrap after its slashes. */
function breakable(text: string): Content[] {
  return text.split(/(?<=[^/:]\/)/).map((part) => [part, h('wbr')]);
}

function noticeCard(title: string, notices: readonly Notice[], namespace: string): Content {
  const items = notices.map((one) => h('li', {}, h('b', {}, objectLabel(one, namespace)), detailLine(one.message)));
  return items.length > 0 && card(title, undefined, h('ul.list', {}, items));
}

function generatedCard(generated: readonly GeneratedStatus[]): Content {
  const items = generated.map((one) => h('li', {}, foundLine(one), foundItems(one).map(detailLine)));
  return items.length > 0 && card('Generated', undefined, h('ul.list', {}, items));
}

function relatedCard(title: string, apps: readonly RelatedApp[], usual: string, omitted = 0): Content {
  const items = apps.map((other) => {
    const { namespace, name, state, description } = other;
    const link = h('a', { href: hrefOf(other) }, namespace === usual ? name : `${namespace}/${name}`);
    const why = state !== 'Ready' && detailLine(description);
    return h('li.inline', { key: hrefOf(other) }, statusIcon(state ?? 'Pending'), h('span', {}, link, why));
  });
  return items.length > 0 && card(title, omitted > 0 && `and ${omitted} more`, h('ul.list', {}, items));
}

function eventList(events: readonly EventLine[], namespace: string, isUnread: boolean): Content {
  if (events.length === 0) return empty(isUnread ? 'Its Events could not all be read.' : 'There are no recent Events.');
  const items = events.map(({ time, type, reason, object, message, count }) => {
    const [words, log] = splitLog(message);
    const text = [
      type === 'Warning' ? h('b.poor', {}, icon('warning'), reason) : h('b', {}, reason),
      h('span.muted', {}, ` ${objectLabel(object, namespace)}`),
      count > 1 && h('span.tag', {}, `${count} times`),
    ];
    const folded = log && h('details.more', {}, h('summary', {}, 'The end of its log'), logTail(log));
    return h('li', {}, h('div.event.inline', {}, h('span', {}, text), timeAgo(time)), detailLine(words), folded);
  });
  return foldedList('ul.list', items, NEWEST_EVENTS, 'older');
}
