// The flags, option parsers and helpers that several commands share.
import { InvalidArgumentError, Option, type Command } from 'commander';
import { DURATION_PATTERN, parseDuration } from '../api/duration.ts';
import type { Format } from './output/format.ts';

export interface ClusterFlags {
  kubeconfig?: string;
  context?: string;
}

export interface NamespaceFlags extends ClusterFlags {
  namespace?: string;
}

export function withClusterFlags(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'the kubeconfig to use (default: $KUBECONFIG, else ~/.kube/config)')
    .option('--context <name>', "the kubeconfig's context to use", parseNotEmpty);
}

export function withNamespaceFlags(command: Command): Command {
  return withClusterFlags(
    command.option('-n, --namespace <name>', "the namespace (default: the context's)", parseNotEmpty),
  );
}

export interface OutputFlags extends NamespaceFlags {
  output?: Format;
}

export interface FollowFlags extends OutputFlags {
  wait: boolean;
  timeout: number;
}

const ENGINES = ['plain', 'nunjucks', 'helm', 'kustomize', 'ytt', 'cue', 'cnab', 'stack'] as const;

export interface ValuesFlags {
  values?: string[];
  set?: string[];
  setString?: string[];
}

/** Flags that supply what the agent would read from the App and the cluster. */
export interface OfflineFlags extends ValuesFlags {
  name?: string;
  namespace?: string;
  engine?: (typeof ENGINES)[number];
  kubeVersion?: string;
  apiVersions?: string[];
}

export function withValuesFlags(command: Command): Command {
  return command
    .option('--values <file>', 'a file of values for the templates (repeatable)', repeated)
    .option('--set <path=value>', 'one value; true, false, null and integers keep their type (repeatable)', repeated)
    .option('--set-string <path=value>', 'one value that is always a string (repeatable)', repeated);
}

/** The flags that `render` and `diff` share. */
export function withRenderFlags(command: Command): Command {
  return withValuesFlags(command)
    .option(
      '--name <name>',
      "the App's name, which also picks one of several in -f (default: as in its file, else the folder's name)",
    )
    .addOption(new Option('--engine <engine>', 'use this engine instead').choices(ENGINES))
    .option('--kube-version <version>', "the cluster's version, such as v1.34.3")
    .option('--api-versions <list>', 'what the cluster serves, such as example.com/v1 (repeatable)', repeated);
}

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

/** An unset shell variable must not stand for every namespace, every App or the current context. */
export function parseNotEmpty(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It is empty.');
  return text;
}

export function parseDnsLabel(text: string): string {
  if (/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError('Use up to 63 lower-case letters, digits and dashes.');
}

/** Refuses what an unset shell variable leaves, such as "" or "name:", which would replace a working image. */
export function parseImage(text: string): string {
  if (!/^\w([\w.:/@[\]-]*\w)?$/.test(text)) throw new InvalidArgumentError('Give it as REGISTRY/NAME:TAG.');
  return text;
}

/** An action whose module is loaded only when the command runs, so that --help stays quick. */
export function lazy<Args extends unknown[]>(
  load: () => Promise<(...args: Args) => Promise<void>>,
): (...args: Args) => Promise<void> {
  return async (...args) => (await load())(...args);
}
