import { EVENT_TYPES } from '../../../api/spec/notifications.ts';
import type { Message } from '../message.ts';
import { withoutMarkup, ZERO_WIDTH_SPACE } from '../text.ts';
import { commandLabelOf, factsOf, titleOf } from '../wording.ts';
import { addressIn, isNews, type Receiver } from './receiver.ts';

/** Inside `{{DATE(…)}}` and `<at>`, which a card's reader looks for even in a TextRun. */
const FUNCTIONS_AND_MENTIONS = /(?<=\{)(?=\{)|(?<=<)(?=\/?at\b)/gi;

/** A webhook of the Workflows app, which takes an Adaptive Card. */
export const teams: Receiver = {
  events: EVENT_TYPES,
  takes: isNews,
  requests(message, { secret }) {
    const summary = inert(withoutMarkup(titleOf(message)));
    const content = { ...cardOf(message), fallbackText: summary };
    const attachments = [{ contentType: 'application/vnd.microsoft.card.adaptive', contentUrl: null, content }];
    const hint = (): string =>
      'Check that the workflow is on, that anyone may trigger it, and that address is its whole URL.';
    return [{ ...addressIn(secret), body: JSON.stringify({ type: 'message', summary, attachments }), hint }];
  },
};

function inert(text: string): string {
  return text.replace(FUNCTIONS_AND_MENTIONS, ZERO_WIDTH_SPACE);
}

/** A TextBlock and a FactSet render Markdown, and a TextRun does not. So all text is in TextRuns. */
function cardOf(message: Message): object {
  const { failed, restored, waitsFor, command, links } = message;
  const run = (text = '', style: object = {}): object[] =>
    text ? [{ type: 'TextRun', text: inert(text), ...style }] : [];
  const block = (...runs: object[][]): object => ({ type: 'RichTextBlock', inlines: runs.flat() });
  const open = (url: string): object => ({ type: 'Action.OpenUrl', url });
  const bold = { weight: 'Bolder' };
  const color = failed ? 'Attention' : (restored ?? waitsFor) ? 'Warning' : 'Good';
  const facts = factsOf(message).map(({ label, link, text }) => {
    const linked = link?.url ? { color: 'Accent', selectAction: open(link.url) } : {};
    return block(run(`${label}: `, bold), run(link?.text, linked), run(text));
  });
  const next = [block(run(`${commandLabelOf(message)}:`, bold)), block(run(command, { fontType: 'Monospace' }))];
  return {
    $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
    type: 'AdaptiveCard',
    version: '1.2',
    body: [block(run(titleOf(message), { ...bold, size: 'Medium', color })), ...facts, ...(command ? next : [])],
    actions: links.map(({ label, url }) => ({ ...open(url), title: inert(withoutMarkup(label)) })),
  };
}
