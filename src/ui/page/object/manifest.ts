import type { ManifestRow, Manifests } from '../../../api/object-view.ts';
import { h, type Content, type View } from '../dom.ts';

/** The wanted manifest beside the live one. A side that has no line in a row has a gap there, so that the rows line up. */
export function manifestView(manifests: Manifests, unmask: View): { tools: Content; body: Content } {
  const { rows, noWanted, noLive, isWithheld, deploy } = manifests;
  const pane = (side: 'wanted' | 'live', title: string, aside: Content): View => {
    const lines = rows.map((row) => lineView(row, side));
    const heading = h('h2.small', {}, title, h('span.muted', {}, aside));
    return h(`section.${side}`, { 'aria-label': title }, heading, h('pre', { tabindex: '0' }, h('code', {}, lines)));
  };
  const notes = [
    noWanted && h('li.muted', {}, noWanted),
    noLive &&
      h(isWithheld ? 'li.poor' : 'li.muted', {}, h('b', {}, 'Live object'), ` ${noLive} `, isWithheld && unmask),
  ];
  const hasBoth = noWanted === undefined && noLive === undefined;
  const panes = [
    noWanted === undefined && pane('wanted', 'Wanted', ` in deploy #${deploy}`),
    noLive === undefined && pane('live', 'Live', hasBoth && ' with what the cluster added in grey'),
  ];
  return {
    tools: hasBoth && h('div.tools.inline', {}, summary(rows)),
    body: [!hasBoth && h('ul.log-notes.small', {}, notes), h('div.manifests', {}, panes)],
  };
}

function summary(rows: readonly ManifestRow[]): View {
  const count = rows.filter(({ mark }) => mark === 'differs').length;
  if (count === 0) return h('span.good', {}, 'No difference');
  const onclick = (): void => document.querySelector('.manifests mark')?.scrollIntoView({ block: 'center' });
  return h('button.plain', { onclick }, `${count} ${count === 1 ? 'line differs' : 'lines differ'}`);
}

function lineView(row: ManifestRow, side: 'wanted' | 'live'): View {
  const text = row[side];
  if (text === undefined) return h('span.gap');
  return h(row.mark === 'differs' ? 'mark' : row.mark === 'added' ? 'span.muted' : 'span', {}, `${text}\n`);
}
