import type { GeneratedStatus, Notice } from '../../api/status.ts';
import type { Alert, EventLine, RelatedApp, Summary } from '../../api/view.ts';
import { foundItems, foundLine, objectLabel } from '../../api/wording.ts';
import type { DetailUpdate } from '../protocol.ts';
import type { ActionViews } from './actions.ts';
import { h, type Content, type View } from './dom.ts';
import type { HistoryView } from './history.ts';
import { logsLink } from './object-route.ts';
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
  markTags,
  pageTitle,
  statusIcon,
  timeAgo,
} from './parts.ts';
import { chainCard, childrenCard, parentCrumb } from './relatives.ts';
import { hrefOf, listHref } from './route.ts';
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
    h('nav.crumbs.muted.small', { 'aria-label': 'Breadcrumbs' }, crumbs, parentCrumb(relatives)),
    pageTitle(name, content),
  ];
  if (detail === undefined) {
    const absent = empty(`There is no ${name} in the namespace ${namespace}.`);
    return [top(), gapList(gaps) || h('div.card.box', {}, absent), actions.dialog];
  }
  const { summary, alerts, facts, descriptor, objects, drifted, deferred, kept, history, events, dependsOn } = detail;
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
    card('Events', 'newest first', eventList(events, namespace, detail.unread.events)),
  ];
  const about = factList(descriptorFacts(descriptor));
  const side = [
    card('Details', undefined, factList(facts)),
    about && card('About', undefined, about),
    relatedCard('Depends on', dependsOn, namespace),
    relatedCard('Needed by', relatives?.neededBy.rows ?? [], namespace, relatives?.neededBy.omitted),
    descriptor?.notes && card('Notes', undefined, h('p.notes.small', {}, descriptor.notes)),
  ];
  return [
    top(
      summary.kind !== 'App' && h('span.tag', {}, summary.kind),
      badge(summary.state),
      summary.waiting && summary.state === 'Ready' && badge('Waiting'),
      markTags(summary.marks),
      actions.buttons,
    ),
    h('p.lead.muted', {}, descriptor?.description),
    actions.notices,
    h('div.stack', {}, [...alerts, ...progressAlerts(summary, alerts)].map(alertView)),
    gapList(gaps),
    h('div.columns', { key: 'columns' }, h('div.stack', {}, main), h('div.stack', {}, side)),
    actions.dialog,
  ];
}

function progressAlerts({ state, description }: Summary, alerts: readonly Alert[]): Alert[] {
  const isExplained = state === 'Ready' || (alerts.length > 0 && state !== 'Progressing' && state !== 'Deleting');
  return isExplained ? [] : [{ tone: 'notice', title: description, lines: [] }];
}

function alertView({ tone, title, lines, command, logsOf }: Alert): View {
  const paragraphs = [lines.map((line) => h('p', {}, line)), logsOf && logsLink(logsOf)];
  const body = h('div', {}, h('h2', {}, title), paragraphs, command && h('code.command.box', {}, command));
  if (tone === 'failure') return h('section.alert.bad', { role: 'alert' }, icon('warning'), body);
  return h('section.alert.wait', { role: 'status' }, icon('clock'), body);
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
    const text = [
      type === 'Warning' ? h('b.poor', {}, icon('warning'), reason) : h('b', {}, reason),
      h('span.muted', {}, ` ${objectLabel(object, namespace)}`),
      count > 1 && h('span.tag', {}, `${count} times`),
      detailLine(message),
    ];
    return h('li.event.inline', {}, h('span', {}, text), timeAgo(time));
  });
  return foldedList('ul.list', items, NEWEST_EVENTS, 'older');
}
