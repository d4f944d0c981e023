import type { Finding } from '../verdict.ts';
import { ERROR, wordsOf } from './words.ts';

/** One word, such as a reason or a phase, is shown as it is. Longer text can quote a secret, and so is the quote. */
export function reported(isFailed: boolean, subject: string, word: string, text: string): Finding {
  const [message, quote] = /^\w{1,64}$/.test(word) ? [[subject, word], [text]] : [[subject], [word, text]];
  return {
    state: isFailed ? 'Failed' : 'Progressing',
    message: message.filter(Boolean).join(': '),
    quote: quote.filter(Boolean).join(': '),
  };
}

/** Whether the condition, reason or phase in a finding tells of an error, and not just of a wait. */
export function namesError({ state, message = '' }: Finding): boolean {
  return state === 'Failed' || ERROR.test(wordsOf(message)) || message.startsWith('Degraded is True');
}

/** Whether the name of a field or of a condition is fit to show. */
export function isWord(text: string): boolean {
  return /^[\w.]{1,64}$/.test(text);
}
