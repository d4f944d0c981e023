import type { GeneratorSpec } from '../../api/spec/generators.ts';
import { invalid } from '../problem.ts';
import type { Generator } from './generator.ts';

export function openImageTag(_spec: GeneratorSpec<'imageTag'>): Generator {
  throw invalid('InvalidSource', 'imageTag is not built yet', 'Remove it.');
}
