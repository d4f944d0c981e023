import type { GeneratorSpec } from '../../api/spec/generators.ts';
import { invalid } from '../problem.ts';
import type { Generator } from './generator.ts';

export function openFolders(_spec: GeneratorSpec<'folders'>): Generator {
  throw invalid('InvalidSource', 'folders is not built yet', 'Remove it.');
}
