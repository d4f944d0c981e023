import { counted } from '../../../api/wording.ts';
import { commentOf, span, type Item } from '../../output/markdown.ts';
import { sectionsOf } from '../diff/sections.ts';
import { nameOf } from '../diff/text.ts';
import type { AppChange, CheckReport, Finding } from './report.ts';
import { summaryOf, WITHOUT_SANDBOX } from './summary.ts';

const APP_ACTIONS = { add: 'added', remove: 'removed', change: 'changed' };
/** A longer list of what was not checked is folded. Its title still counts it. */
const MAX_UNFOLDED = 10;

export function markdownOf({ apps, findings, changes, sandbox }: CheckReport): string {
  const itemsOf = (wanted: Finding['level']): Item[] => findings.filter(({ level }) => level === wanted).map(itemOf);
  const [problems, notChecked] = [itemsOf('problem'), itemsOf('notChecked')];
  const changed = changes?.apps ?? [];
  const { first, folded } = sectionsOf(changed.flatMap(({ app, objects }) => objects.map((it) => ({ ...it, app }))));
  const rendered = apps.filter(({ outcome }) => outcome === 'rendered').length;
  const top = [
    `### Towline check: ${counted(problems.length || 'no', 'problem')}`,
    `Apps rendered: ${rendered} of ${apps.length}.${notChecked.length > 0 ? ` Not checked: ${notChecked.length}.` : ''}`,
    ...(changes ? [`Against ${span(changes.base)}: ${summaryOf(changes)}.`] : []),
    ...(sandbox ? [] : [`${WITHOUT_SANDBOX}.`]),
  ];
  return commentOf(top, [
    { title: 'Problems', items: problems },
    ...first,
    {
      title: 'Apps',
      items: changed.filter(({ action, notes }) => action !== 'change' || notes.length > 0).map(appItemOf),
    },
    { title: 'Not checked', items: notChecked, isFolded: notChecked.length > MAX_UNFOLDED },
    ...folded,
  ]);
}

function itemOf({ file, line, app, object, message }: Finding): Item {
  const parts = [file && [file, line].filter(Boolean).join(':'), app && `App ${app}`, object && nameOf(object)];
  return { text: `- ${[...parts, message].flatMap((part) => (part ? span(part) : [])).join(': ')}` };
}

function appItemOf({ action, app, notes }: AppChange): Item {
  return { text: [`- **${APP_ACTIONS[action]}** ${span(app)}`, ...notes.map(span)].join(': ') };
}
