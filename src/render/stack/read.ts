import { z } from 'zod';
import type { Failure } from '../../api/failure.ts';
import { canonicalJson, valueAt } from '../../api/json.ts';
import type { StepContext } from '../engine.ts';
import { invalid } from '../errors.ts';
import { kindAt, displayPath, childOf, type Location, CHART_FILE, cleanPath, STACK_FILE } from '../paths.ts';
import { requireStepFolder, parseConfig } from '../tools/inputs.ts';
import { stackFile, type Behavior, type Hook, type StackFile } from './behaviors.ts';

/** A folder that is rendered for each instance. */
export interface Directory extends Hook {
  /** The directory is listed only under `postUpdate`. */
  afterUpdate: boolean;
  where: string;
}

/** One entry of `behaviors.crds`. */
export interface StackEntry extends Pick<Behavior, 'deploy' | 'definition'> {
  key: string;
  where: string;
  directories: Directory[];
}

export interface Stack {
  folder: Location;
  crds: StackEntry[];
}

export function invalidStack(where: string, cause: string, hint?: string): Failure {
  return invalid('InvalidStack', where, cause, hint);
}

export async function readStack(context: StepContext, path: string | undefined, field: string): Promise<Stack> {
  const folder = await requireStepFolder(context.workspace, STACK_FILE, path, field);
  const file = await context.workspace.readAt(childOf(folder, STACK_FILE));
  const at = (...keys: PropertyKey[]): string => [file.path, z.core.toDotPath(keys)].filter(Boolean).join(': ');
  const [content = {}, ...others] = await parseConfig(context, file);
  if (others.length > 0) throw invalidStack(file.path, 'there is more than one document', 'Join them.');
  const issues = stackFile.safeParse(content).error?.issues ?? [];
  // A misspelt key also causes a missing key, and is the more useful error of the two.
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  if (issue !== undefined) {
    const isMissing = valueAt(content, ...issue.path.map(String)) === undefined;
    throw invalidStack(at(...issue.path), isMissing ? 'is missing' : issue.message);
  }

  const { behaviors } = content as StackFile;
  const crds = Object.entries(behaviors.crds ?? {}).map(([key, { engine, hooks, ...settings }]): StackEntry => {
    const listed = (moment: keyof typeof hooks): Directory[] =>
      (hooks[moment] ?? []).map((hook, index) => ({
        ...hook,
        afterUpdate: moment === 'postUpdate',
        where: at('behaviors', 'crds', key, 'hooks', moment, index),
      }));
    const directories = distinct([...listed('postCreate'), ...listed('postUpdate')]).map((directory) => ({
      ...directory,
      engine: directory.engine ?? engine ?? behaviors.engine,
    }));
    return { ...settings, key, where: at('behaviors', 'crds', key), directories };
  });
  if (crds.length === 0) {
    throw invalidStack(at('behaviors', 'crds'), 'no CRD is listed', 'Add one with towline stack crd init.');
  }
  for (const { directories } of crds) for (const directory of directories) await checkDirectory(folder, directory);
  return { folder, crds };
}

/** Keeps the first entry of each directory. Later entries must not contradict it. */
function distinct(entries: readonly Directory[]): Directory[] {
  const first = new Map<string, Directory>();
  for (const entry of entries) {
    const directory = cleanPath(entry.directory);
    if (!directory) {
      const cause = `${JSON.stringify(entry.directory)} is not a folder within the stack`;
      throw invalidStack(entry.where, cause, 'A stack holds all its files, each template in a folder of its own.');
    }
    const earlier = first.get(directory) ?? { ...entry, directory };
    first.set(directory, earlier);
    const differing = (['engine', 'prefixNames', 'bindings'] as const).find(
      (name) => entry[name] !== undefined && canonicalJson(entry[name]) !== canonicalJson(earlier[name]),
    );
    if (differing === undefined) continue;
    const cause = `${directory} is listed before, and its ${differing} differs there`;
    throw invalidStack(entry.where, cause, 'A directory is rendered once: set this on its first entry.');
  }
  return [...first.values()];
}

async function checkDirectory(stack: Location, { directory, engine, prefixNames, where }: Directory): Promise<void> {
  const folder = childOf(stack, directory);
  if ((await kindAt(folder)) !== 'folder') {
    throw invalidStack(where, `there is no folder ${displayPath(folder)}`, `A directory starts beside ${STACK_FILE}.`);
  }
  const isChart = (await kindAt(childOf(folder, CHART_FILE))) === 'file';
  if (engine !== undefined && isChart !== (engine.type === 'helm')) {
    const cause = `the engine is ${engine.type}, but ${displayPath(folder)} has ${isChart ? 'a' : 'no'} ${CHART_FILE}`;
    throw invalidStack(where, cause, 'Set engine.type on this entry.');
  }
  if (prefixNames && (isChart || engine?.type === 'nunjucks')) {
    throw invalidStack(where, 'prefixNames is for kustomize', "In a template, use the release's name.");
  }
}
