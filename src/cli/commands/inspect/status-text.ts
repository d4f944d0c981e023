import { describeObject } from '../../../api/object.ts';
import type { Descriptor } from '../../../api/spec/descriptor.ts';
import type { Notice } from '../../../api/status.ts';
import type { Alert, Detail, EventLine, Fact, RelatedApp, ObjectName, Summary, TreeNode } from '../../../api/view.ts';
import { ago, contactLine, foundItems, foundLine, objectLabel, splitLog } from '../../../api/wording.ts';
import { factsFrom } from '../../../client/view/facts.ts';
import { flatten } from '../../../client/view/tree.ts';
import { suggestFor } from '../../../host/suggest.ts';
import { Columns, oneLine, printable, STATE_COLOURS, type Cell, type Paint } from '../../output/terminal.ts';

const HEALTH_COLOURS = { Healthy: 'green', Progressing: 'yellow', Failed: 'red', Missing: 'red' } as const;

/** All text from git or the cluster is indented, so that it cannot be mistaken for a heading. */
export function statusText(detail: Detail, paint: Paint): string {
  const { summary, alerts, facts, descriptor, dependsOn, objects, drifted, deferred, kept, events, gaps } = detail;
  const { namespace = '', state, ready } = summary;
  const table = (rows: Cell[][]): string[] => indented(new Columns(paint, '  ').lines(rows));
  const section = (title: string, rows: Cell[][]): string[] =>
    rows.length === 0 ? [] : [paint('bold', oneLine(title)), ...table(rows)];
  const noticeRow = (notice: Notice): Cell[] => [objectLabel(notice, namespace), notice.message];
  const eventRow = ({ time, type, reason, object, message, count }: EventLine): Cell[] => [
    { text: ago(time, Date.now()), colour: 'dim' },
    { text: type, colour: type === 'Warning' ? 'yellow' : undefined },
    reason,
    objectLabel(object, namespace),
    count > 1 ? `${message} (${count} times)` : message,
  ];
  const gapRows = gaps.map((gap) => [gap]);
  const generatedRows = detail.generated.flatMap((one) => [
    [foundLine(one)],
    ...foundItems(one).map((item) => [`  ${item}`]),
  ]);
  const marks = summary.marks.map((mark) => `, ${paint('yellow', mark)}`).join('');
  const name = paint('bold', oneLine(describeObject({ ...summary, namespace })));
  const repeatsAlert = summary.description === `Reconciling: ${detail.promotion?.message}`;
  const omitsDescription = repeatsAlert || state === 'Ready' || state === 'Failed' || state === 'Unhealthy';
  // A deploy fails only at its timeout, and with `rollbackOnFailure` the pod's log is gone by then.
  const crashing = state === 'Progressing' ? flatten(objects).find(isFailedPod) : undefined;
  const blocks = [
    [
      `${name}: ${paint(STATE_COLOURS[state], state)}${marks}`,
      ...(omitsDescription ? [] : table([[summary.description]])),
      ...indented(crashing ? [logsLine(crashing, summary)] : []),
    ],
    ...alerts.map((alert) => alertLines(alert, summary, paint)),
    table(factRows(facts)),
    section('About', factRows(descriptorFacts(descriptor))),
    section('Depends on', dependsOn.map(dependencyRow)),
    section('Generated', generatedRows),
    section(`Objects${ready ? ` (${ready} healthy)` : ''}`, treeRows(objects, namespace)),
    section('Drifted', drifted.map(noticeRow)),
    section('Not deleted yet', deferred.map(noticeRow)),
    section('Kept', kept.map(noticeRow)),
    section('Events', events.toReversed().map(eventRow)),
    section('Not shown', gapRows),
  ];
  return `${blocks.flatMap((lines) => lines.join('\n') || []).join('\n\n')}\n`;
}

function dependencyRow({ namespace, name, state, description }: RelatedApp): Cell[] {
  return [`${namespace}/${name}`, state ? { text: state, colour: STATE_COLOURS[state] } : '-', description];
}

function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`.trimEnd());
}

function alertLines({ tone, title, lines, command, logsOf }: Alert, app: Summary, paint: Paint): string[] {
  const body = lines.flatMap((line) => printable(line).split('\n'));
  const remedy = command === undefined ? [] : [`To go on: ${oneLine(command)}`];
  if (logsOf) remedy.push(logsLine(logsOf, app));
  return [paint(tone === 'failure' ? 'red' : 'yellow', oneLine(title)), ...indented([...body, ...remedy])];
}

function logsLine({ kind, name }: ObjectName, app: Summary): string {
  return `For its logs: ${oneLine(suggestFor({ ...app, metadata: app }, 'logs', `${kind.toLowerCase()}/${name}`))}`;
}

function isFailedPod({ kind, health }: TreeNode): boolean {
  return kind === 'Pod' && health === 'Failed';
}

function factRows(facts: readonly Fact[]): Cell[][] {
  return facts.flatMap(({ label, value }) =>
    value.split(/\r?\n/).map((line, index): Cell[] => [{ text: index === 0 ? label : '', colour: 'dim' }, line]),
  );
}

function descriptorFacts(descriptor: Descriptor = {}): Fact[] {
  const { type, version, description, owners, maintainers, keywords, links, notes } = descriptor;
  return factsFrom([
    ['Description', description],
    ['Type', type],
    ['Version', version],
    ['Owners', owners?.map(contactLine).join('\n')],
    ['Maintainers', maintainers?.map(contactLine).join('\n')],
    ['Keywords', keywords?.join(', ')],
    ['Links', links?.map((link) => [link.description, link.url].filter(Boolean).join(': ')).join('\n')],
    ['Notes', notes?.trimEnd()],
  ]);
}

/** `indent` is the tree drawing to the left of `nodes`. It is undefined for the roots. */
function treeRows(nodes: readonly TreeNode[], namespace: string | undefined, indent?: string): Cell[][] {
  return nodes.flatMap((node, index) => {
    const isLast = index === nodes.length - 1;
    const branch = indent === undefined ? '' : indent + (isLast ? '└─ ' : '├─ ');
    const [message, log] = splitLog(node.message ?? '');
    const row = [
      branch + objectLabel(node, namespace) + (node.role === 'hook' ? ' (hook)' : ''),
      { text: node.health, colour: HEALTH_COLOURS[node.health] },
      [node.info, message].filter(Boolean).join('; '),
    ];
    const below = indent === undefined ? '' : indent + (isLast ? '   ' : '│  ');
    const trunk = below + (node.children.length > 0 ? '│' : '');
    const logRows = (log?.split('\n') ?? []).map((line): Cell[] => [trunk, '', { text: `> ${line}`, colour: 'dim' }]);
    return [row, ...logRows, ...treeRows(node.children, node.namespace, below)];
  });
}
