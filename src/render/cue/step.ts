import type { CueSpec } from '../../api/spec/steps.ts';
import type { Engine } from '../engine.ts';
import { invalid } from '../errors.ts';
import { cleanPath } from '../paths.ts';
import { filesAt, valuesFileOf } from '../tools/inputs.ts';
import { runTool } from '../tools/objects.ts';
import type { Files } from '../tools/tool-folder.ts';
import { valuesOf } from '../values/layers.ts';
import type { Workspace } from '../workspace.ts';

/** Other formats, such as Protobuf, have imports that cue would follow out of its folder. */
const READABLE = /\.(cue|ya?ml|json)$/;

export const runCue: Engine<CueSpec> = async (spec, field, context, previous) => {
  const { workspace } = context;
  const inputs = await inputsOf(workspace, spec.paths ?? [], field);
  const sources = await workspace.read(await filesAt(workspace, '', field));
  const files: Files = new Map(sources.map(({ path, bytes }) => [`files/${path}`, bytes]));
  const args = ['export', '--out=json', ...inputs];
  const layers = await valuesOf(context, workspace.roots, spec.valuesFrom, field);
  const values = await valuesFileOf(context, layers, false);
  if (values !== undefined) {
    files.set('values.json', values);
    if (spec.inputExpression) args.push(`--path=${spec.inputExpression}`);
    args.push('json:', '../values.json');
  }
  if (spec.outputExpression) args.push(`--expression=${spec.outputExpression}`);

  const rewritePaths = (message: string): string => message.replaceAll('../values.json', 'the values');
  const invocation = { args, where: field, cwd: 'files', env: { CUE_REGISTRY: 'none' }, rewritePaths };
  return [...previous, ...(await runTool(context, 'cue', files, invocation))];
};

/** Each argument starts with `./`, so that cue does not take it for a flag or a module to download. */
async function inputsOf(workspace: Workspace, paths: readonly string[], field: string): Promise<string[]> {
  const inputs: string[] = [];
  for (const [index, written] of paths.entries()) {
    const where = `${field}.paths[${index}]`;
    const [, start = '', packages = ''] = /^(.*?)((?:\/\.\.\.)?(?::\w+)?)$/s.exec(written) ?? [];
    const [first] = await filesAt(workspace, start, where);
    const path = cleanPath(start) ?? '';
    if (first === path && !READABLE.test(path)) {
      throw invalid('InvalidSpec', where, `${written} is not a CUE, YAML or JSON file`);
    }
    inputs.push(path === '' ? `.${packages}` : `./${path}${packages}`);
  }
  return inputs.length > 0 ? inputs : ['.'];
}
