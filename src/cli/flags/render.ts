import { Option, type Command } from 'commander';
import { repeated } from './options.ts';

const ENGINES = ['plain', 'nunjucks', 'helm', 'kustomize', 'ytt', 'cue', 'stack'] as const;

/** Flags that supply what the agent would read from the App and the cluster. */
export interface OfflineFlags {
  name?: string;
  namespace?: string;
  engine?: (typeof ENGINES)[number];
  kubeVersion?: string;
  apiVersions?: string[];
}

/** The flags that `render` and `diff` share. */
export function withRenderFlags(command: Command): Command {
  return command
    .option('--values <file>', "values over the App's own (repeatable)", repeated)
    .option('--set <path=value>', 'one value; true, false, null and integers keep their type (repeatable)', repeated)
    .option('--set-string <path=value>', 'one value that is always a string (repeatable)', repeated)
    .option('--name <name>', "the App's name (default: as in its file, else the folder's name)")
    .addOption(new Option('--engine <engine>', 'use this engine instead').choices(ENGINES))
    .option('--kube-version <version>', "the cluster's version, such as v1.34.3")
    .option('--api-versions <list>', 'what the cluster serves, such as example.com/v1 (repeatable)', repeated);
}
