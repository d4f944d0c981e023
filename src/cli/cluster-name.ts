import { InvalidArgumentError } from 'commander';

export const CLUSTER_NAME_VARIABLE = 'TOWLINE_CLUSTER_NAME';

export function isClusterName(text: string): boolean {
  return /^[A-Za-z0-9][\w.-]{0,62}$/.test(text);
}

export function parseClusterName(text: string): string {
  if (isClusterName(text)) return text;
  throw new InvalidArgumentError('Use up to 63 letters, digits, dots, dashes and underscores, such as prod-eu.');
}
