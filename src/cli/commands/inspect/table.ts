import { PREDEFINED_KIND, type Definition } from '../../../api/definition.ts';
import type { KubeObject } from '../../../api/object.ts';
import type { Version } from '../../../api/verdict.ts';
import type { Summary } from '../../../api/view.ts';
import { shortImages, shortRevision, spanOf } from '../../../api/wording.ts';
import { isApp, referenceOf } from '../../../client/kinds.ts';
import { appliedImagesOf } from '../../../client/view/images.ts';
import { statusOf, summaryOf } from '../../../client/view/summary.ts';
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

function columnsOf({ of, namespaces, kinds, wide }: Layout, hasStages: boolean): Column[] {
  // A new image comes with no new commit. A cell has no spaces, so that a script can split the row.
  const shown = ({ revision, images = [] }: Partial<Version> = {}): string | undefined =>
    revision &&
    (wide ? [revision, ...images] : [shortRevision(revision), ...images.map((one) => shortImages([one]))]).join();
  const definition = (object: KubeObject): Definition => object as Definition;
  const appColumns: Column[] = [
    ['OBJECTS', ({ ready }) => ready],
    ['REVISION', ({ revision }, object) => shown({ revision, images: appliedImagesOf(statusOf(object)) })],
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
    hasStages && ['VERIFIED', (_, object) => shown(statusOf(object).verified)],
    ['AGE', ({ created }) => created && spanOf(Date.now() - Date.parse(created))],
    wide && of === 'apps' && ['SOURCE', ({ sources }) => sources.join(', ')],
    wide && of === 'instances' && ['APP', ({ app }) => app],
    ['DESCRIPTION', ({ description }) => description],
  ];
  return columns.filter((column) => column !== false);
}

/** Returns a function that prints a row for each object. Its first call chooses the columns, and prints their headings. */
export function tablePrinter(layout: Layout): (objects: readonly KubeObject[], deleted?: boolean) => void {
  let columns: Column[] | undefined;
  const aligned = new Columns(paintFor(process.stdout));
  return (objects, deleted) => {
    const chosen =
      columns ??
      columnsOf(
        layout,
        objects.some((object) => isApp(object) && object.spec.promotion !== undefined),
      );
    const headings = columns ? [] : [chosen.map(([text]): Cell => ({ text, colour: 'bold' }))];
    columns = chosen;
    const overrides: Record<string, Cell> = deleted ? { STATE: 'Deleted', DESCRIPTION: 'It is gone' } : {};
    const rows = objects.map((object) => {
      const summary = summaryOf(object);
      return chosen.map(([heading, cell]) => overrides[heading] ?? (cell(summary, object) || '-'));
    });
    console.log(aligned.lines([...headings, ...rows]).join('\n'));
  };
}
