import type { PastDeploy, Summary } from '../../api/view.ts';
import { shortImages, shortRevision } from '../../api/wording.ts';
import { deployDiffUrl, Diff } from './diff.ts';
import { h, type Content, type View } from './dom.ts';
import { nodeRow } from './parts.ts';

/** The history of one App. Each diff is fetched when it is opened. */
export class HistoryView {
  private readonly diffs = new Map<string, Diff>();

  constructor(private readonly redraw: () => void) {}

  /** `extra` is drawn above the diff of an open entry. */
  view(history: readonly PastDeploy[], summary: Summary, extra?: (entry: PastDeploy) => Content): View {
    const items = history.map((entry) => {
      const key = `${entry.number} ${entry.time}`;
      if (entry.number === undefined) return h('li', { key }, h('div.node.inline', {}, lineOf(entry)));
      const diff =
        this.diffs.get(key) ?? new Diff(deployDiffUrl(summary, entry.number), summary.namespace, this.redraw);
      this.diffs.set(key, diff);
      const ontoggle = (event: Event): void => {
        if ((event.target as HTMLDetailsElement).open) void diff.load();
      };
      return h(
        'li',
        { key },
        h(
          'details',
          { ontoggle },
          h('summary.node.inline', {}, lineOf(entry)),
          h('div', {}, extra?.(entry)),
          diff.view,
        ),
      );
    });
    return h('ul.tree.history', {}, items);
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
