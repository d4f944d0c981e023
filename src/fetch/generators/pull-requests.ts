import type { GeneratorSpec } from '../../api/spec/generators.ts';
import { invalid } from '../problem.ts';
import type { Generator } from './generator.ts';

export function openPullRequests(_spec: GeneratorSpec<'pullRequests'>): Generator {
  throw invalid('InvalidSource', 'pullRequests is not built yet', 'Remove it.');
}
