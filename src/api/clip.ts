/**
 * Shortens a text for storage in the cluster. A surrogate pair that is cut in two is replaced here, as the API server
 * would, so that the text equals what is read back.
 */
export function clip(text: string, length: number): string {
  return Buffer.from(text.length <= length ? text : `${text.slice(0, length - 1)}…`).toString();
}
