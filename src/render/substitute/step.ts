import type { SourceFile } from '../../api/files.ts';
import { readReference } from '../../api/references.ts';
import { inputReferencesOf } from '../../api/spec/secret-uses.ts';
import type { SubstituteSpec } from '../../api/spec/steps.ts';
import type { Engine, StepContext } from '../engine.ts';
import { invalid } from '../errors.ts';
import { refuseOtherEngines } from '../manifests/step.ts';
import { isManifestName, isTemplateName } from '../paths.ts';
import { filesAt } from '../tools/inputs.ts';
import { valuesOf, withoutValuesFiles } from '../values/layers.ts';
import { readSecretTexts } from '../values/secret-texts.ts';

/** Works on the objects of the steps before, or else on all plain manifests. */
export const runSubstitute: Engine<SubstituteSpec> = async (spec, field, context, previous) => {
  // A step before this one has chosen the files, even if they gave nothing.
  const readsFiles = context.request.app.spec.template?.find(({ sops }) => sops === undefined)?.substitute === spec;
  const files = readsFiles ? await plainManifests(context, field) : [];
  // After another step, a values.yaml is that step's: a chart's defaults, or the input of a configMapGenerator.
  const values = await valuesOf(
    context,
    readsFiles ? context.workspace.roots : [],
    spec.valuesFrom,
    field,
    'variables',
  );
  const task = {
    ...values,
    files,
    previous,
    allowMissing: spec.allowMissing,
    secrets: await secretsWithSyntax(context),
  };
  const result = await context.workers.run('substitute', task, context);
  for (const text of result.secretTexts) context.trace.secretTexts.add(text);
  return result.files;
};

async function secretsWithSyntax({ request, trace }: StepContext): Promise<string[]> {
  const hasSyntax = (text: string | Buffer): boolean => text.includes('$$') || text.includes('${');
  const texts = [[...trace.secretTexts]];
  for (const reference of inputReferencesOf(request.app.spec).filter(({ kind }) => kind === 'Secret')) {
    const { data } = readReference(request.references, { ...reference, optional: true }) ?? {};
    if (data !== undefined && [...data.values()].some(hasSyntax)) texts.push(await readSecretTexts(data));
  }
  return texts.flat().filter(hasSyntax);
}

async function plainManifests(context: StepContext, field: string): Promise<SourceFile[]> {
  const paths = await filesAt(context.workspace, '', field);
  refuseOtherEngines(paths);
  // With no step these templates are rendered, so passing over them would prune their objects.
  const template = paths.find(isTemplateName);
  if (template !== undefined) {
    const hint = 'Put a nunjucks step before the substitute step, or leave it out.';
    throw invalid('UnsupportedEngine', template, 'this is a template, among files that are read as manifests', hint);
  }
  return context.workspace.read(withoutValuesFiles(context, paths.filter(isManifestName)));
}
