import type { KubeObject } from '../../../api/object.ts';
import type { Finding, Health } from '../verdict.ts';
import { summaryOf } from './by-conditions.ts';
import { conditionsIn, partsOf } from './conditions.ts';
import { hasStatus } from './freshness.ts';
import { MISSING_OBJECT, wordsOf } from './words.ts';

/**
 * Whether an object that is not healthy waits for its controller to take it up, or for another object. One whose
 * summary, such as Ready, is not True lacks neither: that is how users make a later wave wait for it.
 */
export function lackOf({ message = '', quote = '' }: Finding, object: KubeObject): Health['lacks'] {
  if (!hasStatus(object)) return 'controller';
  const own = conditionsIn(object.status);
  const summary = summaryOf(own);
  if (summary !== undefined && !summary.holds) return undefined;
  const unmet = [...own, ...partsOf(object).flatMap(({ conditions }) => conditions)].filter(({ holds }) => !holds);
  const texts = [`${message} ${quote}`, ...unmet.map((condition) => `${condition.reason} ${condition.message}`)];
  return texts.some((text) => MISSING_OBJECT.test(wordsOf(text))) ? 'object' : undefined;
}
