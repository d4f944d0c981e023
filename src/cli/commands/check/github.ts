// Workflow commands of GitHub Actions, which show as annotations on the files of a pull request.
import { someOf } from '../../../api/wording.ts';
import { printable } from '../../output/terminal.ts';
import { nameOf } from '../diff/text.ts';
import type { AppChange, CheckReport, Finding, Location } from './report.ts';
import { summaryOf, WITHOUT_SANDBOX } from './summary.ts';

const MAX_NAMED = 20;

/** GitHub shows ten annotations of each level, so problems, deletions and what is not checked have a level each. */
export function githubOf({ apps, findings, changes, sandbox }: CheckReport): string {
  const having = (wanted: Finding['level']): Finding[] => findings.filter(({ level }) => level === wanted);
  const [problems, notChecked] = [having('problem'), having('notChecked')];
  const counts = [`Apps: ${apps.length}`, `problems: ${problems.length}`, `not checked: ${notChecked.length}`];
  const change = changes ? `. Against the base: ${summaryOf(changes)}` : '';
  return [
    ...problems.map((finding) => commandOf('error', finding.reason, finding, textOf(finding))),
    ...(changes?.apps ?? []).flatMap(deletionsOf),
    commandOf('notice', 'Towline check', {}, counts.join(', ') + change + (sandbox ? '' : `. ${WITHOUT_SANDBOX}`)),
    ...notChecked.map((finding) => commandOf('notice', 'Not checked', finding, textOf(finding))),
  ].join('');
}

function textOf({ app, object, message }: Finding): string {
  return [app && `App ${app}`, object && nameOf(object), message].filter(Boolean).join(': ');
}

function deletionsOf(change: AppChange): string[] {
  const names = change.objects.filter(({ action }) => action === 'prune').map(nameOf);
  if (names.length === 0) return [];
  // A removed App's line is that in the base, and would mark something else in the new file.
  const location = change.action === 'remove' ? { file: change.file } : change;
  return [
    commandOf('warning', `${names.length} to prune from ${change.app}`, location, someOf(names, MAX_NAMED, '\n')),
  ];
}

function commandOf(level: string, title: string, { file, line }: Location, message: string): string {
  const escaped = (text: string, special: RegExp): string => printable(text).replace(special, encodeURIComponent);
  const properties = Object.entries({ file, line, title }).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${escaped(String(value), /[%\n:,]/g)}`,
  );
  return `::${level} ${properties.join(',')}::${escaped(message, /[%\n]/g)}\n`;
}
