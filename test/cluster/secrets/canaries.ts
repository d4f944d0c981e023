import { hash } from 'node:crypto';

const LENGTH = 24;
/** A message that cuts a value short leaves about this much of it. */
const END_LENGTH = 7;

/** A secret that is the same in each run, and whose start and end occur in no other text. */
export function canary(name: string): string {
  const letters = [...hash('sha256', name, 'buffer').subarray(0, LENGTH)].map((byte) => 0x67 + (byte % 20));
  return String.fromCharCode(...letters);
}

/** The forms in which a secret is searched for. They owe nothing to the code that masks it. */
function formsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const base64 = [0, 1, 2].map((skip) => bytes.subarray(skip, skip + 12).toString('base64'));
  const ends = /^[a-z]+$/.test(secret) ? [secret.slice(0, END_LENGTH), secret.slice(-END_LENGTH)] : [];
  const encoded = [bytes.toString('hex'), bytes.join(' '), encodeURIComponent(secret), secret.toUpperCase()];
  return [secret, ...ends, ...base64, ...encoded];
}

export function shows(text: string, secret: string): boolean {
  return formsOf(secret).some((form) => text.includes(form));
}

/** One line for each secret that an output shows, with the text around it. */
export function leaksIn(outputs: ReadonlyMap<string, string>, secrets: Readonly<Record<string, string>>): string[] {
  return [...outputs].flatMap(([output, text]) =>
    Object.entries(secrets).flatMap(([name, secret]) => {
      const at = formsOf(secret)
        .map((form) => text.indexOf(form))
        .find((index) => index !== -1);
      return at === undefined ? [] : `${output} shows ${name}: ${text.slice(Math.max(0, at - 100), at + 40)}`;
    }),
  );
}
