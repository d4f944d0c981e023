import { MARKS, type Mark, type Meaning } from '../../src/api/other-tools/table.ts';

const HOOK = 'A [hook](hooks.md#hooks) of that event';

const MEANINGS: Readonly<Record<Meaning, string>> = {
  keep: '[Kept](deploying.md#what-is-kept) when it leaves the source, and at teardown',
  'leave out': 'Neither applied, run nor listed. If the App has deployed it, it stays as it is, at teardown too',
  'never write': 'Never applied. If the App has deployed it, it stays as it is and is released from the App',
  'wait for it': 'Never applied either, and the deploy waits until it exists',
  'write once': 'Created from git. After that only its labels and annotations follow git',
  replace:
    'As `towline.dev/replace: "true"`: recreated when an immutable field changes, and only then. `towline.dev/replace: "false"` overrides it',
  wave: 'As `towline.dev/wave`, which overrides it',
  weight: "The wave of a hook. On a hook of Argo CD's, `sync-wave` overrides it",
  'change group': 'A group that change rules can name',
  'change rule':
    'Upserts before or after upserting a group, or deletes before or after deleting it. A rule that mixes the two has no effect, since pruning follows the apply',
  'pre-install': HOOK,
  'post-install': HOOK,
  'pre-upgrade': HOOK,
  'post-upgrade': HOOK,
  'pre-delete': HOOK,
  'post-delete': HOOK,
  'on failure': 'Runs once for each change that fails to deploy',
  'sync hook': 'Deployed in its wave, whatever its delete policy. A Job is made anew for each change',
  'never run': 'Neither run nor deployed',
  test: 'Never run, and dropped from the output of a chart',
  'delete on success': 'A hook is deleted once all hooks of its event have succeeded',
  'delete on failure': 'A hook is deleted when it has failed',
  'keep variables': 'The [`substitute` step](engines.md#substitute) leaves it as it is',
  'stay encrypted': 'Its values are deployed as they are, even if [SOPS has encrypted them](sops.md#encrypted-values)',
  'deployed by it': 'On a live object: that tool manages it, so an App takes it only with `adopt`',
};

const INTRODUCTION = `<!-- Written by \`npm run generate\` from src/api/other-tools/table.ts. -->

# Other tools' marks

These are the labels and annotations that Helm, Argo CD, Flux and kapp define on the objects that they deploy, and what
each means to Towline. A mark or a value that means nothing is applied like any other label or annotation.

An object with the hook marks of both Argo CD and Helm follows Argo CD's, as it does under Argo CD. If a deployed object
or a hook gains an event that its tool does not define, and so would be neither run nor deployed, the render fails.
kustomize itself drops an object that is marked \`local-config\`, so in its output the mark counts as a removal.
`;

/** The text of docs/other-tools.md. */
export function otherToolsPage(): string {
  const legend = [...new Set(Object.values(MEANINGS))].map((text) => {
    const names = Object.entries(MEANINGS).flatMap(([name, other]) => (other === text ? name : []));
    return `| ${names.join(', ')} | ${text} |`;
  });
  const sections = [...new Set(MARKS.map(({ tool }) => tool))].map((tool) => sectionOf(tool));
  return [INTRODUCTION, '## Meanings\n\n| Meaning | The object |\n|---|---|', ...legend, ...sections, ''].join('\n');
}

function sectionOf(tool: Mark['tool']): string {
  const marks = MARKS.filter((mark) => mark.tool === tool);
  const meaningless = marks.filter(({ values }) => Object.values(values).flat().length === 0);
  const rows = marks.filter((mark) => !meaningless.includes(mark)).flatMap(rowsOf);
  const rest =
    meaningless.length === 0 ? [] : ['', `No meaning: ${meaningless.map(({ name }) => `\`${name}\``).join(', ')}.`];
  return ['', `## ${tool}`, '', '| Mark | Value | Meaning |', '|---|---|---|', ...rows, ...rest].join('\n');
}

/** Values that mean the same share a row. */
function rowsOf({ name, values, orLabel }: Mark): string[] {
  const entries = Object.entries(values).map(([value, meanings]) => [valueText(value), meanings.join(', ') || 'none']);
  return [...new Set(entries.map(([, meaning]) => meaning))].map((meaning, index) => {
    const shared = entries.flatMap(([value, other]) => (other === meaning ? value : []));
    const mark = index > 0 ? '' : `\`${name}\`${orLabel ? ', also as a label' : ''}`;
    return `| ${mark} | ${shared.join(', ')} | ${meaning} |`;
  });
}

function valueText(value: string): string {
  if (value === '*') return 'Any';
  return value.startsWith('!') ? `Any but \`${value.slice(1)}\`` : `\`${value}\``;
}
