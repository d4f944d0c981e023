import { InvalidArgumentError, Option } from 'commander';
import { DURATION_PATTERN, parseDuration } from '../../api/duration.ts';

const MAX_TIMEOUT = '168h';

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Its value is in milliseconds. */
export function timeoutOption(byDefault: string): Option {
  const milliseconds = (text: string): number => {
    const ms = DURATION_PATTERN.test(text) ? Math.ceil(parseDuration(text)) : Infinity;
    if (ms <= parseDuration(MAX_TIMEOUT)) return ms;
    throw new InvalidArgumentError(`Use a duration such as 90s or 2h, up to ${MAX_TIMEOUT}.`);
  };
  return new Option('--timeout <duration>', 'stop following after this long')
    .argParser(milliseconds)
    .default(parseDuration(byDefault), byDefault);
}

export function wholeNumberUpTo(max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Use a whole number from 0 to ${max}.`);
  };
}

export function outputOption(description: string, formats = ['yaml', 'json']): Option {
  return new Option('-o, --output <format>', description).choices(formats);
}
