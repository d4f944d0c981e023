import { Option, type Command } from 'commander';
import { repeated } from './options.ts';

const ENGINES = ['plain', 'nunjucks', 'helm', 'kustomize', 'ytt', 'cue', 'stack'] as const;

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
    .option('--name <name>', "the App's name (default: as in its file, else the folder's name)")
    .addOption(new Option('--engine <engine>', 'use this engine instead').choices(ENGINES))
    .option('--kube-version <version>', "the cluster's version, such as v1.34.3")
    .option('--api-versions <list>', 'what the cluster serves, such as example.com/v1 (repeatable)', repeated);
}
