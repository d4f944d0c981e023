import { describeObject } from '../../../../api/object.ts';
import type { Estimate, Placed } from './estimate.ts';
import type { Kinds } from './kinds.ts';
import { idWith } from './owners.ts';
import { EVERYWHERE, grantsFor, type Grant } from './rights.ts';

/** The grants for an App that the old tool kept within the namespaces `allowed`, and the objects that it refused. */
export function confinedGrantsFor(
  estimate: Estimate,
  kinds: Kinds,
  allowed: readonly string[] | undefined,
): { grants: Grant[]; refused: string[] } {
  if (allowed === undefined) return { grants: grantsFor(estimate, kinds), refused: [] };
  const isAllowed = (object: Placed): boolean => {
    const { isNamespaced, isGuess } = kinds.of(object.manifest);
    return (isNamespaced || isGuess) && allowed.includes(object.namespace);
  };
  const [objects, possible] = [estimate.objects.filter(isAllowed), estimate.possible.filter(isAllowed)];
  const grants = grantsFor({ ...estimate, objects, possible }, kinds).flatMap((grant) =>
    allowed.filter((one) => [one, EVERYWHERE].includes(grant.namespace)).map((namespace) => ({ ...grant, namespace })),
  );
  const refused = estimate.objects.filter((object) => !isAllowed(object));
  return { grants, refused: refused.map((object) => describeObject(idWith(kinds, object))) };
}
