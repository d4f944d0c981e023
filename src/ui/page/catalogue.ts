import type { CatalogueEntry, CatalogueValue } from '../../api/view.ts';
import { counted } from '../../api/wording.ts';
import type { CatalogueUpdate } from '../protocol.ts';
import { h, type Content, type View } from './dom.ts';
import { sorted } from './fleet/filter.ts';
import {
  badge,
  descriptorFacts,
  detailLine,
  empty,
  factList,
  foldedList,
  gapList,
  pageTitle,
  statusIcon,
} from './parts.ts';
import { hrefOf } from './route.ts';

const FIRST_INSTANCES = 24;

export function cataloguePage({ entries, gaps }: CatalogueUpdate): Content {
  const nothing = empty(
    gaps.length > 0 ? 'No AppDefinition is among what could be read.' : 'There is no AppDefinition yet.',
    ' An AppDefinition publishes the template of an App as a kind.',
  );
  return [
    pageTitle('Catalogue', h('span.count.muted', {}, String(entries.length))),
    gapList(gaps),
    h(
      'div.stack',
      { key: 'entries' },
      entries.length > 0 ? entries.map((entry) => entryView(entry, gaps.length > 0)) : h('div.card.box', {}, nothing),
    ),
  ];
}

function entryView(entry: CatalogueEntry, hasGaps: boolean): View {
  const { name, apiVersion, kind, definition, descriptor, facts, values } = entry;
  const problem = definition?.state !== 'Ready' && definition?.description;
  const type = `${apiVersion} ${kind}`;
  const heading = [h('h2', {}, name), definition && badge(definition.state), h('code.muted', {}, type)];
  const details = [values.length > 0 && valueTable(values), factList([...facts, ...descriptorFacts(descriptor)])];
  return h('section.card.box.entry', { key: `${apiVersion} ${name}`, 'aria-label': name }, [
    h('header.inline.wrap.small', {}, heading),
    descriptor?.description && h('p', {}, descriptor.description),
    problem && h('p.poor', {}, problem),
    h('div.halves', { key: 'halves' }, details),
    instanceList(entry, hasGaps),
  ]);
}

function valueTable(values: readonly CatalogueValue[]): View {
  const rows = values.map(({ path, type, constraints, required, default: fallback, description }) => [
    h('td', {}, h('code', {}, path), detailLine(description)),
    h('td.muted', {}, type, detailLine(constraints.join(', '))),
    h('td', {}, required ? h('span.tag.wait', {}, 'required') : fallback && h('code', {}, fallback)),
  ]);
  const body = rows.map((cells) => h('tr', {}, cells));
  const headings = ['Value', 'Type', 'Default'].map((text) => h('th.muted', {}, text));
  return h('table.values.small', {}, h('thead', {}, h('tr', {}, headings)), h('tbody', {}, body));
}

function instanceList({ instances }: CatalogueEntry, hasGaps: boolean): View {
  const items = sorted(instances, '').map((instance) => {
    const { namespace, name, state, description } = instance;
    const href = hrefOf(instance);
    const link = h('a.chip.inline.box.small', { href, title: description }, statusIcon(state), `${namespace}/${name}`);
    return h('li', { key: href }, link);
  });
  const heading = h('h3.muted', {}, counted(instances.length, 'instance'), hasGaps && ' among what could be read');
  return h('footer', { key: 'instances' }, heading, foldedList('ul.chips.inline.wrap', items, FIRST_INSTANCES, 'more'));
}
