import type { Finding } from '../verdict.ts';

/** One word, such as a reason or a phase, is shown as it is. Longer text can quote a secret, and so is the quote. */
export function reported(isFailed: boolean, subject: string, word: string, text: string): Finding {
  const [message, quote] = /^\w{1,64}$/.test(word) ? [[subject, word], [text]] : [[subject], [word, text]];
  return {
    state: isFailed ? 'Failed' : 'Progressing',
    message: message.filter(Boolean).join(': '),
    quote: quote.filter(Boolean).join(': '),
  };
}

/** Whether the name of a field or of a condition is fit to show. */
export function isWord(text: string): boolean {
  return /^[\w.]{1,64}$/.test(text);
}
