// Text from git and from clusters, made fit for a message.
import { clip } from '../../api/clip.ts';
import { withoutCredentials } from '../../apply/redact/credentials.ts';

/** Control characters, and invisible ones such as those that reverse text. Some scripts and emoji need the joiners. */
const UNPRINTABLE = /[^\P{Cc}\n]|[\p{Zl}\p{Zp}]|[^\P{Cf}\u200c\u200d]/gu;
export const ZERO_WIDTH_SPACE = '\u200b';

export function plainText(text: string, length: number): string {
  return clip(withoutCredentials(text.replace(UNPRINTABLE, ' ')).trim(), length);
}

export function plainLine(text: string, length: number): string {
  return plainText(text, length).replace(/\s+/g, ' ');
}

/** Where a mention, a channel, an address, an emoji, a Markdown link, heading or list, or an HTML entity would begin. */
const MARKUP_JOINTS =
  /(?<=[@#&])(?=[\w#])|(?<=:)(?=\/\/|[\w+-]{1,64}:)|(?<=www)(?=\.)|(?<=\])(?=[([:])|^(?=[#+-]|\d+[.)] )/gi;
/** An underscore inside a word is no markup. */
const MARKUP_CHARACTERS = /[<>*~`]|(?<![a-z0-9])_|_(?![a-z0-9])/gi;
const LOOKALIKES: Readonly<Record<string, string>> = { '<': '‹', '>': '›', '*': '∗', '~': '∼', '`': "'", _: 'ˍ' };

/**
 * One line that reads like `text`, and is no markup in Slack, Markdown or HTML. It is for a field whose reader is not
 * known, and which therefore cannot be escaped.
 */
export function withoutMarkup(text: string): string {
  return text
    .replace(/\s+/g, ' ')
    .replace(MARKUP_CHARACTERS, (character) => LOOKALIKES[character] ?? '')
    .replace(MARKUP_JOINTS, ZERO_WIDTH_SPACE);
}
