import type { AppSpecInput } from './app.ts';
import { GENERATOR_KINDS, type GeneratorKind, type GeneratorSpec } from './generators.ts';
import type { ValuesOrigin } from './values.ts';

type WithValues = Pick<AppSpecInput, 'template' | 'valuesFrom'>;

/** `field` is as in `spec.valuesFrom[0].folders`. */
export type GeneratorEntry = {
  [K in GeneratorKind]: { kind: K; spec: GeneratorSpec<K>; field: string };
}[GeneratorKind];

/** Every entry of a `valuesFrom` in the App: those of its steps, and then its own. */
export function originsOf(spec: WithValues): ValuesOrigin[] {
  return originsAt(spec).map(({ origin }) => origin);
}

export function generatorsOf(spec: WithValues): GeneratorEntry[] {
  return originsAt(spec).flatMap(({ origin, field }) => generatorIn(origin, field) ?? []);
}

export function generatorIn(origin: ValuesOrigin, field: string): GeneratorEntry | undefined {
  const kind = GENERATOR_KINDS.find((name) => origin[name] !== undefined);
  return kind && ({ kind, spec: origin[kind], field: `${field}.${kind}` } as GeneratorEntry);
}

function originsAt(spec: WithValues): { origin: ValuesOrigin; field: string }[] {
  const steps = (spec.template ?? []).flatMap((step, index) =>
    Object.entries(step).map(([engine, part]) => ({ part, field: `spec.template[${index}].${engine}` })),
  );
  return [...steps, { part: spec, field: 'spec' }].flatMap(({ part, field }) => {
    const origins = part && 'valuesFrom' in part ? (part.valuesFrom ?? []) : [];
    return origins.map((origin, index) => ({ origin, field: `${field}.valuesFrom[${index}]` }));
  });
}
