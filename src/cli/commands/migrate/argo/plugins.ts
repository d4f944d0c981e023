import { listAt, textAt, type JsonMap } from '../../../../api/json.ts';
import type { Note } from '../field.ts';
import type { Repository } from './repository.ts';

const SHELL = /^(\/(usr\/)?bin\/)?(ba)?sh -\w*c /;
const KUSTOMIZE_BUILD =
  /^(kustomize build|kubectl kustomize)( (\.\/?|--enable[-_]helm(=true)?|--load[-_]restrictor[= ]LoadRestrictionsNone|--helm-command[= ]helm))*$/;

/** Replaces a source's plugin with kustomize, if that is all it runs. Any other is left out, and the App paused. */
export function replacePlugin(source: JsonMap, field: string, { plugins }: Repository): Note[] {
  if (source.plugin === undefined || source.plugin === null) return [];
  const name = textAt(source.plugin, 'name');
  const definitions = name === undefined ? [...plugins.values()].flat() : (plugins.get(name) ?? []);
  delete source.plugin;
  if (definitions.length > 0 && definitions.every(onlyBuilds)) {
    source.kustomize = {};
    return [];
  }
  const why = definitions.length === 0 ? 'is not defined in the repository' : 'runs more than kustomize build';
  const text = `${why}, and Towline runs no plugin. Give the App the steps that do the same.`;
  return [{ field: `${field}.plugin`, text, pauses: true }];
}

function onlyBuilds(plugin: JsonMap): boolean {
  const commandOf = (key: string): string =>
    [...listAt(plugin, key, 'command'), ...listAt(plugin, key, 'args')].join(' ').replace(SHELL, '').trim();
  return commandOf('init') === '' && KUSTOMIZE_BUILD.test(commandOf('generate'));
}
