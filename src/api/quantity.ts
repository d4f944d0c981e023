const QUANTITY = /^\+?(\d+\.?\d*|\.\d+)(?:[eE]([-+]?\d+)|([KMGTPE])i|([numkMGTPE]))?$/;
const DECIMAL = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];

/** A Kubernetes quantity as a number, and NaN for anything else. */
export function amountOf(quantity: unknown): number {
  const [, digits, exponent, binary, decimal = ''] = QUANTITY.exec(String(quantity)) ?? [];
  if (binary !== undefined) return Number(digits) * 1024 ** ('KMGTPE'.indexOf(binary) + 1);
  return Number(`${digits}e${exponent ?? 3 * (DECIMAL.indexOf(decimal) - DECIMAL.indexOf(''))}`);
}
