import { Failure, type Stage } from '../../api/failure.ts';
import type { References } from '../../api/references.ts';
import type { Run } from '../run.ts';
import type { Access } from './access.ts';

/** The Secrets and ConfigMaps that the App names. One that is missing is a Failure of `stage`. */
export function referencesOf({ app }: Run, { loaded }: Access, stage: Stage): References {
  return (kind, name) => {
    const found = loaded.find(kind, name);
    if (found !== undefined) return found;
    throw new Failure({
      stage,
      reason: `${kind}NotFound`,
      cause: `there is no ${kind} ${name} in the namespace ${app.metadata.namespace}`,
      hint: 'Create it, or correct the name.',
    });
  };
}
