import { InvalidArgumentError, Option } from 'commander';
import { DURATION_PATTERN, parseDuration } from '../../api/duration.ts';

export function outputOption(description: string, formats = ['yaml', 'json']): Option {
  return new Option('-o, --output <format>', description).choices(formats);
}

/** The parsed value is in milliseconds. */
export function timeoutOption(byDefault: string): Option {
  return new Option('--timeout <duration>', 'stop following after this long')
    .argParser(durationBetween('0s', '168h'))
    .default(parseDuration(byDefault), byDefault);
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function durationBetween(min: string, max: string): (text: string) => number {
  return (text) => {
    const ms = DURATION_PATTERN.test(text) ? Math.ceil(parseDuration(text)) : NaN;
    if (ms >= parseDuration(min) && ms <= parseDuration(max)) return ms;
    throw new InvalidArgumentError(`Use a duration from ${min} to ${max}, such as 90s or 5m.`);
  };
}

export function wholeNumberBetween(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Use a whole number from ${min} to ${max}.`);
  };
}

export function parseDnsLabel(text: string): string {
  if (/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError('Use up to 63 lower-case letters, digits and dashes.');
}
