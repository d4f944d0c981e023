import { describeCauses } from '../../../api/cause-wording.ts';
import type { PastDeploy, Summary } from '../../../api/view.ts';
import { shortImages, shortRevision } from '../../../api/wording.ts';
import { deployDiffUrl, Diff } from '../diff.ts';
import { h, type Content, type View } from '../dom.ts';
import { nodeRow } from '../parts.ts';

/** The history of one App. Each diff is fetched when it is opened. */
export class HistoryView {
  private readonly diffs = new Map<string, Diff>();

  constructor(private readonly redraw: () => void) {}

  /** `extra` is drawn above the diff of an open entry. */
  view(history: readonly PastDeploy[], summary: Summary, extra?: (entry: PastDeploy) => Content): View {
    const items = history.map((entry, index) => {
      const { number, stored } = entry;
      const line = lineOf(
        entry,
        entry.result === 'Unfinished' && history.slice(0, index).some((later) => later.number !== undefined),
      );
      // A deploy's time changes when it ends, and an App that is created again starts its numbers again.
      const key = `${summary.created} ${number}`;
      const diff = this.diffs.get(key);
      if (number === undefined || (!stored && diff?.state !== 'loaded')) {
        return h('li', {}, h('div.node', {}, line));
      }
      const shown = diff ?? new Diff(deployDiffUrl(summary, number), summary.namespace, this.redraw);
      this.diffs.set(key, shown);
      const ontoggle = (event: Event): void => {
        if ((event.target as HTMLDetailsElement).open) void shown.load();
      };
      const body = [h('div', {}, extra?.(entry)), shown.view];
      return h('li', { key }, h('details', { ontoggle }, h('summary.node', {}, line), body));
    });
    return h('ul.tree.history', {}, items);
  }
}

function lineOf(entry: PastDeploy, isSuperseded: boolean): Content {
  const { number, revision, commit, images, promotedByHand, result, reason, failedFirst, rollbackTo, time } = entry;
  const label = [
    number !== undefined && h('span.muted', {}, `#${number} `),
    h('code.revision.muted', { title: revision }, shortRevision(revision)),
    h('span', {}, commit?.subject),
    images && h('span.tag', { title: images.join('\n') }, shortImages(images)),
    promotedByHand && h('span.tag.wait', {}, 'promoted by hand'),
    rollbackTo !== undefined && h('span.tag.wait', {}, `rollback to #${rollbackTo}`),
    reason && h('span.tag.bad', {}, reason),
    isSuperseded && h('span.tag', {}, 'superseded'),
    failedFirst && h('span.tag', {}, `retried after ${failedFirst}`),
  ];
  return nodeRow(isSuperseded ? 'Superseded' : result, label, {
    info: commit?.author,
    time,
    why: explanationOf(entry),
  });
}

function explanationOf({ number, objectsOf, causes, revision, stored }: PastDeploy): string {
  if (objectsOf !== undefined) return `No deploy: the objects are those of #${objectsOf}.`;
  const cause = causes && `Caused by ${describeCauses(causes, revision)}.`;
  const note = number === undefined ? 'Nothing was applied.' : !stored && 'Its render is not stored.';
  return [cause, note].filter(Boolean).join(' ');
}
