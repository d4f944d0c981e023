import type { Descriptor } from '../../api/spec/descriptor.ts';
import type { Mark, PastDeploy, State, TreeNode } from '../../api/view.ts';
import { ago, spanOf } from '../../api/wording.ts';
import { h, type Content, type View } from './dom.ts';
import { MARK_LABELS } from './fleet/filter.ts';

const RING = 'M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5';
const SHAPES = {
  check: `${RING}M5.4 8.2l1.8 1.8l3.5-3.7`,
  cross: `${RING}M5.9 5.9l4.2 4.2M10.1 5.9l-4.2 4.2`,
  warning: 'M8 2l6.5 11.5h-13zM8 6.6v3M8 11.6v0',
  spinner: 'M14.25 8a6.25 6.25 0 1 1-1.9-4.5l1.4 1.4M13.9 1.9v3.1h-3.1',
  clock: `${RING}M8 4.8v3.4l2.2 1.3`,
  minus: `${RING}M5.3 8h5.4`,
  search: 'M7 2.25a4.75 4.75 0 1 0 0 9.5a4.75 4.75 0 1 0 0-9.5M10.6 10.6l3.4 3.4',
  external: 'M5 11l6-6M6 5h5v5',
  theme: `${RING}M8 1.75v12.5M6.6 2.2v11.6M5.2 2.7v10.6M3.8 3.7v8.6M2.7 5.4v5.2`,
};

const DAY_AND_TIME = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeStyle: 'short' });

type Status = State | TreeNode['health'] | PastDeploy['result'] | 'Superseded';

/** Each status has a shape as well as a colour, for colour-blind users. */
const STATUS_STYLES: Readonly<Record<Status, [tone: string, shape: keyof typeof SHAPES]>> = {
  Failed: ['bad', 'cross'],
  Missing: ['bad', 'minus'],
  Unhealthy: ['poor', 'warning'],
  Progressing: ['busy', 'spinner'],
  Waiting: ['wait', 'clock'],
  Pending: ['idle', 'clock'],
  Deleting: ['idle', 'minus'],
  Ready: ['good', 'check'],
  Healthy: ['good', 'check'],
  Succeeded: ['good', 'check'],
  Unfinished: ['busy', 'spinner'],
  Superseded: ['idle', 'minus'],
};

export function icon(shape: keyof typeof SHAPES): View {
  return h('svg.icon', { viewBox: '0 0 16 16', 'aria-hidden': 'true' }, h('path', { d: SHAPES[shape] }));
}

export function badge(status: Status): View {
  const [tone, shape] = STATUS_STYLES[status];
  return h(`span.badge.inline.${tone}`, {}, icon(shape), status);
}

/** A badge without its visible text. Screen readers still announce the status. */
export function statusIcon(status: Status): View {
  const [tone, shape] = STATUS_STYLES[status];
  return h(`span.sign.${tone}`, { role: 'img', 'aria-label': status, title: status }, icon(shape));
}

export function markTags(marks: readonly Mark[]): Content {
  return marks.map((mark) => h('span.tag.wait', {}, MARK_LABELS[mark]));
}

export function timeAgo(time: string | undefined, role?: string): View {
  const content = time && h('time', { datetime: time, title: time }, ago(time, Date.now()));
  return h('span.when.muted.small', { role }, content);
}

/** Puts each time in `text` in the user's time zone, with how far off it is. */
export function withTimes(text: string): Content[] {
  return text.split(/(\d{4}-\d\d-\d\dT[\d:]{8}Z)/).map((part, index) => {
    const time = index % 2 === 1 ? Date.parse(part) : NaN;
    if (Number.isNaN(time)) return part;
    const distance = time > Date.now() ? `in ${spanOf(time - Date.now())}` : ago(part, Date.now());
    // A screen reader would read an alert again whenever the distance changes.
    return h(
      'time',
      { datetime: part, title: part },
      DAY_AND_TIME.format(time),
      h('span', { 'aria-hidden': 'true' }, ` (${distance})`),
    );
  });
}

/** The end of a log, which a message quotes. */
export function logTail(log: string): View {
  return h('div.tail.box', { role: 'group', 'aria-label': 'The end of its log' }, h('pre', {}, log));
}

export function card(title: string, aside: Content, ...content: Content[]): View {
  const heading = h('header.inline.wrap.small', {}, h('h2', {}, title), aside && h('span.muted', {}, aside));
  return h('section.card.box', { key: title, 'aria-label': title }, heading, content);
}

export function empty(...content: Content[]): View {
  return h('p.empty.muted', {}, content);
}

export function factList(facts: readonly { label: string; value: string | Content[] | undefined }[]): Content {
  const known = facts.filter(({ value }) => value?.length);
  const rows = known.map(({ label, value }) => h('div', {}, h('dt.muted', {}, label), h('dd', {}, value)));
  return rows.length > 0 && h('dl.facts.small', {}, rows);
}

/** Only http and https addresses become links. Any other address is shown as plain text. */
function externalLink(url: string | undefined, label: string | undefined): View {
  const target = /^https?:\/\//i.test(url ?? '') ? URL.parse(url ?? '') : null;
  if (target === null) return h('span', {}, [label, url].filter(Boolean).join(': '));
  const attributes = { href: target.href, title: target.href, target: '_blank', rel: 'noopener noreferrer' };
  return h('a.external', attributes, label || target.href, icon('external'));
}

export function descriptorFacts(descriptor: Descriptor = {}): Parameters<typeof factList>[0] {
  const { type, version, owners, maintainers, keywords, links } = descriptor;
  const people = (contacts: Descriptor['owners']): View[] | undefined =>
    contacts?.map(({ name, email, url }) =>
      h('div', {}, externalLink(url, name), email && h('span.muted', {}, ` ${email}`)),
    );
  return [
    { label: 'Type', value: [type, version].filter(Boolean).join(' ') },
    { label: 'Links', value: links?.map(({ url, description }) => h('div', {}, externalLink(url, description))) },
    { label: 'Owners', value: people(owners) },
    { label: 'Maintainers', value: people(maintainers) },
    { label: 'Keywords', value: keywords?.map((word) => h('span.tag', {}, word)) },
  ];
}

export function gapList(gaps: readonly string[]): Content {
  const items = gaps.map((gap) => h('li', {}, gap));
  return items.length > 0 && h('ul.gaps.muted.small', { key: 'gaps', 'aria-label': 'Not shown' }, items);
}

export function pageTitle(text: string, ...content: Content[]): View {
  return h('div.title.inline.wrap', {}, h('h1', { tabindex: '-1' }, text), content);
}

/** A second line of muted text, such as the message of an Event. */
export function detailLine(text: string | undefined): Content {
  return text && h('span.why.muted.small', {}, text);
}

/** Shows the first `limit` items, and the others behind a toggle such as "3 more". */
export function foldedList(selector: string, items: readonly View[], limit: number, word: string): Content {
  const rest = items.slice(limit);
  const toggle = h('details.more', {}, h('summary', {}, `${rest.length} ${word}`), h(selector, {}, rest));
  return [h(selector, {}, items.slice(0, limit)), rest.length > 0 && toggle];
}

/** The content of a row of the object tree or of the history. */
export function nodeRow(
  status: Status,
  label: Content,
  more: Partial<Record<'info' | 'time' | 'why', string>>,
): Content {
  const info = h('span.info.muted.small', {}, more.info);
  return [statusIcon(status), h('span.what', {}, label), info, timeAgo(more.time), detailLine(more.why)];
}
