import type { StepSpec } from '../api/spec/steps.ts';
import type { Engine, Step } from './engine.ts';
import { invalid, invalidValues } from './errors.ts';
import { inferStep } from './infer.ts';
import { runNunjucks } from './nunjucks/step.ts';
import type { RenderRequest } from './request.ts';
import type { Workspace } from './workspace.ts';

type EngineName = keyof StepSpec;

/** Loaded on first use, so that an App pays only for its own engines. */
const ENGINES: { [E in EngineName]: () => Promise<Engine<NonNullable<StepSpec[E]>>> } = {
  nunjucks: async () => runNunjucks,
  helmTemplate: async () => (await import('./helm/step.ts')).runHelm,
  kustomize: async () => (await import('./kustomize/step.ts')).runKustomize,
  ytt: async () => (await import('./ytt/step.ts')).runYtt,
  cue: async () => (await import('./cue/step.ts')).runCue,
  substitute: async () => (await import('./substitute/step.ts')).runSubstitute,
  cnab: async () => (await import('./cnab/step.ts')).runCnab,
  sops: async () => (await import('./sops/step.ts')).runSops,
  stack: async () => (await import('./stack/step.ts')).runStack,
  stackInstance: async () => (await import('./stack/instance.ts')).runStackInstance,
};

/** Loads every engine now. Node never tries again to load a module that it could not read at its first use. */
export async function loadEngines(): Promise<void> {
  await Promise.all(Object.values(ENGINES).map((load) => load()));
}

/** Yields the App's steps. With only sops steps or none, a step for each source is inferred after those have run. */
export async function* planSteps(request: RenderRequest, workspace: Workspace): AsyncGenerator<Step> {
  const { template = [], overlays = [] } = request.app.spec;
  let steps = await Promise.all(template.map(stepOf));
  if (template.every(({ sops }) => sops !== undefined)) {
    yield* steps;
    steps = [];
    for (const root of workspace.roots) steps.push(await inferStep(request, workspace, root));
  } else if (template.at(-1)?.sops !== undefined) {
    const where = `spec.template[${template.length - 1}].sops`;
    throw invalid('InvalidSpec', where, 'no step follows that could read what this decrypts', 'Move it to the front.');
  }
  if (!steps.some(({ takesValues }) => takesValues)) refuseValues(request);
  yield* steps;
  if (overlays.length === 0) return;
  const { runOverlays } = await import('./kustomize/step.ts');
  yield { takesValues: false, run: (...run) => runOverlays(overlays, 'spec.overlays', ...run) };
}

async function stepOf(spec: StepSpec, index: number): Promise<Step> {
  const engine = (Object.keys(ENGINES) as EngineName[]).find((name) => spec[name] !== undefined) ?? 'nunjucks';
  const run = (await ENGINES[engine]()) as Engine<unknown>;
  const takesValues = engine === 'kustomize' ? !!spec.kustomize?.patches?.length : !['sops', 'stack'].includes(engine);
  return { takesValues, run: (...rest) => run(spec[engine], `spec.template[${index}].${engine}`, ...rest) };
}

function refuseValues({ app, overrides = [] }: RenderRequest): void {
  const { values = {}, valuesFrom = [] } = app.spec;
  const where = valuesFrom.length > 0 ? 'spec.valuesFrom' : Object.keys(values).length > 0 ? 'spec.values' : undefined;
  if (where === undefined && overrides.length === 0) return;
  const remedy = where === undefined ? 'Add --engine nunjucks' : 'Add the step template: [{nunjucks: {}}]';
  const isStack = app.spec.template?.some(({ stack }) => stack !== undefined);
  const hint = isStack
    ? "A stack's values come from its instances. To change its definitions, use spec.overlays."
    : `${remedy}, or end the names of templates in .njk. A kustomize step takes values in its patches.`;
  throw invalidValues('UnusedValues', where, 'no step uses these values, because the files are not templates', hint);
}
