import type { SourceFile } from '../../api/files.ts';
import type { CueSpec } from '../../api/spec/steps.ts';
import type { Engine } from '../engine.ts';
import { invalid } from '../errors.ts';
import type { FileOutput } from '../manifests/output.ts';
import { cleanPath } from '../paths.ts';
import { filesAt, valuesFileOf } from '../tools/inputs.ts';
import { runTool } from '../tools/objects.ts';
import type { Files } from '../tools/tool-folder.ts';
import { valuesOf } from '../values/layers.ts';
import type { Workspace } from '../workspace.ts';

/** Other formats, such as Protobuf, have imports that cue would follow out of its folder. */
const READABLE = /\.(cue|ya?ml|json)$/;
/** Only comments and attributes come before a package clause. */
const MAX_HEAD_BYTES = 8192;

export const runCue: Engine<CueSpec> = async (spec, field, context, previous) => {
  const { workspace } = context;
  const inputs = await inputsOf(workspace, spec.paths ?? [], field);
  const sources = await workspace.read([...(await filesAt(workspace, '', field)), ...workspace.generatorFiles]);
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
  const inPackages = sources.filter(
    ({ path }) => /^(?!cue\.mod\/).*\.cue$/.test(path) && !inputs.includes(`./${path}`),
  );
  return [...previous, ...inPackages.flatMap(asReadByCue), ...(await runTool(context, 'cue', files, invocation))];
};

/** cue leaves a file that has no package clause out of the folder's package, and says nothing. */
function asReadByCue({ path, bytes }: SourceFile): FileOutput[] {
  const head = new TextDecoder().decode(bytes.subarray(0, MAX_HEAD_BYTES));
  if (/^[ \t]*package[ \t]+\S/m.test(head)) return [{ path, objects: [], content: 'objects' }];
  return /^[ \t]*(?!\/\/)\S/m.test(head) ? [{ path, content: 'other' }] : [];
}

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
