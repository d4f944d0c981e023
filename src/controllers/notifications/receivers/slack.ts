import { clip } from '../../../api/clip.ts';
import { EVENT_TYPES } from '../../../api/spec/notifications.ts';
import type { Message } from '../message.ts';
import { withoutMarkup } from '../text.ts';
import { commandLabelOf, factsOf, lineOf, titleOf } from '../wording.ts';
import { addressIn, isNews, type Receiver } from './receiver.ts';

/** Slack advises at most 4,000 characters. */
const MAX_TEXT_LENGTH = 3000;

type Element = { type: 'text'; text: string; style?: { bold: true } } | { type: 'link'; text: string; url: string };

/** An incoming webhook. */
export const slack: Receiver = {
  events: EVENT_TYPES,
  takes: isNews,
  requests(message, { secret }) {
    const plain = { mrkdwn: false, parse: 'none', unfurl_links: false, unfurl_media: false };
    const body = JSON.stringify({ text: fallbackOf(message), blocks: [blockOf(message)], ...plain });
    const hint = (): string => 'Check that the webhook is not revoked, and that its channel is not archived.';
    return [{ ...addressIn(secret), body, hint }];
  },
};

/** A push notification shows this. So does a server that takes Slack's format but not its blocks, with its own markup. */
function fallbackOf(message: Message): string {
  const command = message.command === undefined ? [] : [`${commandLabelOf(message)}: ${message.command}`];
  const lines = [titleOf(message), ...factsOf(message).map(lineOf), ...command].map(withoutMarkup);
  return clip(lines.join('\n').replaceAll('&', '&amp;'), MAX_TEXT_LENGTH);
}

/** In a rich text block each mention, link and emoji is an element of its own, so Slack parses none out of a text. */
function blockOf(message: Message): object {
  const { links, command } = message;
  const plain = (text: string): Element => ({ type: 'text', text });
  const bold = (text: string): Element => ({ type: 'text', text, style: { bold: true } });
  const linked = (text: string, url?: string): Element => (url ? { type: 'link', text, url } : plain(text));
  const elements = [
    bold(titleOf(message)),
    ...factsOf(message).flatMap(({ label, link, text }) => [
      plain('\n'),
      bold(`${label}: `),
      linked(link?.text ?? '', link?.url),
      plain(text),
    ]),
    ...links.flatMap(({ label, url }, index) => [plain(index === 0 ? '\n' : ' · '), linked(label, url)]),
    plain(command === undefined ? '' : `\n${commandLabelOf(message)}:`),
  ];
  return {
    type: 'rich_text',
    elements: [
      // Slack refuses an empty text.
      { type: 'rich_text_section', elements: elements.filter(({ text }) => text !== '') },
      ...(command === undefined ? [] : [{ type: 'rich_text_preformatted', elements: [plain(command)] }]),
    ],
  };
}
