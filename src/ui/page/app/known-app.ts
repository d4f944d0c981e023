import type { Summary } from '../../../api/view.ts';
import { shortRevision } from '../../../api/wording.ts';
import { h, type Content } from '../dom.ts';
import { badge, card, empty, factList, markTags, pageTitle } from '../parts.ts';

/** What the list knew of an App whose own page cannot be read. */
export function knownAppPage(summary: Summary): Content {
  const { name, namespace = '', state, marks, description, revision = '', subject = '', ready = '' } = summary;
  const facts = factList([
    { label: 'Namespace', value: namespace },
    { label: 'State', value: description },
    { label: 'Revision', value: `${shortRevision(revision)} ${subject}`.trim() },
    { label: 'Healthy', value: ready },
  ]);
  return [
    pageTitle(name, badge(state), markTags(marks)),
    card('Details', 'from the list', facts),
    h('div.card.box', {}, empty('Its objects, history and Events cannot be read now.')),
  ];
}
