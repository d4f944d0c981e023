import type { ChangedObject, Changes, PastDeploy, Summary } from '../../api/view.ts';
import { objectLabel, shortImages, shortRevision } from '../../api/wording.ts';
import { h, type Content, type View } from './dom.ts';
import { nodeRow } from './parts.ts';

const MAX_OPEN_OBJECTS = 20;
const LINE_CLASSES: Readonly<Record<string, string>> = { '+': '.added', '-': '.removed', '@': '.muted' };

/** The history of one App. Each diff is fetched when it is opened. */
export class HistoryView {
  /** The loaded diffs. A string says why a diff could not be loaded. */
  private readonly diffs = new Map<string, View | string>();

  constructor(private readonly redraw: () => void) {}

  view(history: readonly PastDeploy[], summary: Summary): View {
    const items = history.map((entry) => {
      const key = `${entry.number} ${entry.time}`;
      if (entry.number === undefined) return h('li', { key }, h('div.node.inline', {}, lineOf(entry)));
      const diff = this.diffs.get(key) ?? 'Loading…';
      const ontoggle = (event: Event): void => {
        const isOpen = (event.target as HTMLDetailsElement).open;
        if (isOpen && typeof this.diffs.get(key) !== 'object') void this.load(key, entry, summary);
      };
      const body = typeof diff === 'string' ? h('p.changes.muted.small', {}, diff) : diff;
      return h('li', { key }, h('details', { ontoggle }, h('summary.node.inline', {}, lineOf(entry)), body));
    });
    return h('ul.tree.history', {}, items);
  }

  private async load(key: string, { number }: PastDeploy, summary: Summary): Promise<void> {
    const [namespace = '', name = ''] = summary.app?.split('/') ?? [summary.namespace, summary.name];
    const query = new URLSearchParams({ namespace, name, number: `${number}` });
    try {
      const response = await fetch(`changes?${query.toString()}`);
      if (response.ok) this.diffs.set(key, changesView((await response.json()) as Changes, summary.namespace));
      else this.diffs.set(key, `There is no diff: ${await response.text()}.`);
    } catch {
      this.diffs.set(key, 'There is no diff: towline ui does not answer.');
    }
    this.redraw();
  }
}

function lineOf({
  number,
  revision,
  commit,
  images,
  promotedByHand,
  result,
  reason,
  rollbackTo,
  time,
}: PastDeploy): Content {
  const label = [
    number !== undefined && h('span.muted', {}, `#${number} `),
    h('code.revision.muted', { title: revision }, shortRevision(revision)),
    h('span', {}, commit?.subject),
    images && h('span.tag', { title: images.join('\n') }, shortImages(images)),
    promotedByHand && h('span.tag.wait', {}, 'promoted by hand'),
    rollbackTo !== undefined && h('span.tag.wait', {}, `rollback to #${rollbackTo}`),
    reason && h('span.tag.bad', {}, reason),
  ];
  return nodeRow(result, label, commit?.author, time);
}

function changesView({ objects, notes }: Changes, namespace: string | undefined): View {
  const objectView = (object: ChangedObject): View => {
    const lines = object.lines.map((line) => h(`span${LINE_CLASSES[line.charAt(0)] ?? ''}`, {}, `${line}\n`));
    const title = h('summary', {}, objectLabel(object, namespace), h('span.tag', {}, object.change));
    return h('details.diff.card.box', { open: objects.length <= MAX_OPEN_OBJECTS }, title, h('pre', {}, lines));
  };
  return h('div.changes.stack.small', {}, h('p.muted', {}, notes.join(' ')), objects.map(objectView));
}
