import type { GeneratorSpec } from '../../api/spec/generators.ts';
import { invalid } from '../problem.ts';
import type { Generator } from './generator.ts';

export function openClusters(_spec: GeneratorSpec<'clusters'>): Generator {
  throw invalid('InvalidSource', 'clusters is not built yet', 'Remove it.');
}
