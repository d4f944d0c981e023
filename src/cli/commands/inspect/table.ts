import { PREDEFINED_KIND, type Definition } from '../../../api/definition.ts';
import type { KubeObject } from '../../../api/object.ts';
import type { Summary } from '../../../api/view.ts';
import { shortRevision, spanOf } from '../../../api/wording.ts';
import { referenceOf } from '../../../client/kinds.ts';
import { summaryOf } from '../../../client/view/summary.ts';
import type { Selection } from '../../cluster/selection.ts';
import { Columns, paintFor, STATE_COLOURS, type Cell } from '../../output/terminal.ts';

interface Layout {
  of: Selection['of'];
  namespaces: boolean;
  /** Rows of several kinds are named `KIND/NAME`, as the other commands take them. */
  kinds: boolean;
  wide: boolean;
}

type Column = [heading: string, cell: (summary: Summary, object: KubeObject) => Cell | undefined];

function columnsOf({ of, namespaces, kinds, wide }: Layout): Column[] {
  const definition = (object: KubeObject): Definition => object as Definition;
  const appColumns: Column[] = [
    ['OBJECTS', ({ ready }) => ready],
    ['REVISION', ({ revision }) => (wide ? revision : revision && shortRevision(revision))],
  ];
  const definitionColumns: Column[] = [
    ['KIND', (_, object) => definition(object).spec.crd?.name ?? PREDEFINED_KIND],
    ['INSTANCES', (_, object) => definition(object).status?.instancesReady],
    ['UPDATED', (_, object) => definition(object).status?.instancesUpdated],
  ];
  const columns: (Column | false)[] = [
    namespaces && of !== 'definitions' && ['NAMESPACE', ({ namespace }) => namespace],
    ['NAME', (summary) => (kinds ? referenceOf(summary) : summary.name)],
    ['STATE', ({ state, marks }) => ({ text: [state, ...marks].join(','), colour: STATE_COLOURS[state] })],
    ...(of === 'definitions' ? definitionColumns : appColumns),
    ['AGE', ({ created }) => created && spanOf(Date.now() - Date.parse(created))],
    wide && of === 'apps' && ['SOURCE', ({ sources }) => sources.join(', ')],
    wide && of === 'instances' && ['APP', ({ app }) => app],
    ['DESCRIPTION', ({ description }) => description],
  ];
  return columns.filter((column) => column !== false);
}

/** Returns a function that prints a row for each object. Its first call also prints the headings. */
export function tablePrinter(layout: Layout): (objects: readonly KubeObject[], deleted?: boolean) => void {
  const columns = columnsOf(layout);
  const aligned = new Columns(paintFor(process.stdout));
  const headings = [columns.map(([text]): Cell => ({ text, colour: 'bold' }))];
  return (objects, deleted) => {
    const overrides: Record<string, Cell> = deleted ? { STATE: 'Deleted', DESCRIPTION: 'It is gone' } : {};
    const rows = objects.map((object) => {
      const summary = summaryOf(object);
      return columns.map(([heading, cell]) => overrides[heading] ?? (cell(summary, object) || '-'));
    });
    console.log(aligned.lines([...headings.splice(0), ...rows]).join('\n'));
  };
}
