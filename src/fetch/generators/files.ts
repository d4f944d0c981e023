import type { GeneratorSpec } from '../../api/spec/generators.ts';
import { invalid } from '../problem.ts';
import type { Generator } from './generator.ts';

export function openFiles(_spec: GeneratorSpec<'files'>): Generator {
  throw invalid('InvalidSource', 'files is not built yet', 'Remove it.');
}
