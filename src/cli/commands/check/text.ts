import { counted, shortRevision } from '../../../api/wording.ts';
import { oneLine, paintFor, type Paint } from '../../output/terminal.ts';
import { nameOf, paintedPatchOf } from '../diff/text.ts';
import type { AppChange, ChangedObject, CheckReport, Finding, Location } from './report.ts';
import { summaryOf, WITHOUT_SANDBOX } from './summary.ts';

const DONE = { add: 'added', remove: 'removed', change: 'changed' };

/** Deletions come first, and the findings last, where a terminal leaves them in sight. */
export function textOf({ apps, findings, changes, sandbox }: CheckReport, paint = paintFor(process.stdout)): string {
  const isLeaving = ({ action }: ChangedObject): boolean => action === 'prune' || action === 'keep';
  const parts = (changes?.apps ?? []).map((change) => {
    const [leaving, others] = [change.objects.filter(isLeaving), change.objects.filter((one) => !isLeaving(one))];
    const isFirst = leaving.length > 0 || change.action === 'remove';
    return [
      isFirst ? blockOf({ ...change, objects: leaving }, paint) : [],
      others.length > 0 || !isFirst
        ? blockOf({ ...change, objects: others, notes: isFirst ? [] : change.notes }, paint)
        : [],
    ];
  });
  const problems = findings.filter(({ level }) => level === 'problem');
  const notChecked = findings.filter(({ level }) => level === 'notChecked');
  const objects = apps.reduce((sum, app) => sum + app.objects, 0);
  const totals = [
    counted(apps.length, 'App'),
    counted(objects, 'object'),
    counted(problems.length, 'problem'),
    `${notChecked.length} not checked`,
  ];
  const against =
    changes && `Against ${oneLine(changes.base)} (${shortRevision(changes.commit)}): ${summaryOf(changes)}`;
  const blocks = [
    ...parts.map(([leaving = []]) => leaving),
    ...parts.map(([, others = []]) => others),
    notChecked.map((finding) => `${paint('yellow', 'not checked')}: ${lineOf(finding)}`),
    problems.map((finding) => `${paint('red', 'problem')}: ${lineOf(finding)}`),
    sandbox ? [] : [`${WITHOUT_SANDBOX}.`],
    [against ?? [], totals.join(', ')].flat().map((line) => paint('bold', line)),
  ];
  return blocks.flatMap((lines) => (lines.length > 0 ? `${lines.join('\n')}\n` : [])).join('\n');
}

function blockOf(change: AppChange, paint: Paint): string[] {
  const { app, action, objects, notes } = change;
  return [
    paint('bold', oneLine(`App ${app}, ${DONE[action]}${change.file ? ` (${placeOf(change)})` : ''}`)),
    ...notes.map((note) => `Note: ${oneLine(note)}`),
    ...objects.flatMap((object) => [
      paint(object.action === 'prune' ? 'red' : 'bold', `${object.action} ${nameOf(object)}`) +
        (object.note === undefined ? '' : ` (${oneLine(object.note)})`),
      // The lines of all that is deleted would hide the list of it.
      ...(object.action === 'prune' ? [] : paintedPatchOf(object, paint)),
    ]),
  ];
}

function lineOf(finding: Finding): string {
  const { app, object, message } = finding;
  return oneLine([placeOf(finding), app && `App ${app}`, object && nameOf(object), message].filter(Boolean).join(': '));
}

function placeOf({ file, line }: Location): string {
  return [file, file && line].filter(Boolean).join(':');
}
