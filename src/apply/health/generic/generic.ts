// The rule for custom kinds that no other rule names. It reads the conventions that most operators follow.
import { numberAt, textAt, valueAt } from '../../../api/json.ts';
import type { KubeObject } from '../../../api/object.ts';
import { HEALTHY, progressing, type Finding } from '../verdict.ts';
import { conditionFindings, saysAtRest, summaryOf } from './by-conditions.ts';
import { conditionsIn, partsOf } from './conditions.ts';
import { isOlder } from './freshness.ts';
import { phasesIn, type Phase } from './phases.ts';
import { isWord, namesError, reported } from './reported.ts';
import { AT_REST, ERROR, MAY_PASS, UNDER_WAY, UNWELL, wordsOf } from './words.ts';

const ERROR_PATHS = [
  ['error'],
  ['error', 'message'],
  ['errorMessage'],
  ['errorDescription'],
  ['errMsg'],
  ['failureMessage'],
];
/** The Gateway API's lists, whose conditions no summary covers. */
const ATTACHMENTS = ['parents', 'ancestors', 'listeners'];

/** Any sign of trouble makes an object unhealthy. Where a condition sums the object up, fewer signs count. */
export function genericHealth(object: KubeObject): Finding {
  const own = conditionsIn(object.status);
  const summary = summaryOf(own);
  const phases = phasesIn(object.status).filter(({ isMain }) => isMain || summary === undefined);
  const parts = partsOf(object)
    .filter(({ list }) => summary === undefined || ATTACHMENTS.includes(list))
    // A controller may leave behind the entry of a former parent.
    .map(({ conditions }) => conditions.filter((condition) => !isOlder(condition, object)));
  const findings = [
    ...[own, ...parts].flatMap(conditionFindings),
    ...phases.flatMap((phase) => phaseFinding(phase, summary?.holds === true) ?? []),
    ...(summary === undefined ? fieldFindings(object) : []),
  ];
  const isAtRest =
    valueAt(object, 'spec', 'replicas') === 0 ||
    saysAtRest(own) ||
    phases.some(({ isMain, value }) => isMain && AT_REST.test(wordsOf(value)));
  const counted = isAtRest ? findings.filter(namesError) : findings;
  return counted.find(({ state }) => state === 'Failed') ?? counted[0] ?? HEALTHY;
}

function phaseFinding({ field, value, text, isMain }: Phase, isReady: boolean): Finding | undefined {
  const words = wordsOf(value);
  const isError = ERROR.test(words);
  if (!isError && !UNWELL.test(words) && !UNDER_WAY.test(words) && !(isMain && words === 'unknown')) return undefined;
  const isFailed =
    isMain && isError && !isReady && !UNDER_WAY.test(words) && !MAY_PASS.test(wordsOf(`${value} ${text}`));
  return reported(isFailed, isWord(field) ? field : 'state', value, text);
}

function fieldFindings({ spec, status }: KubeObject): Finding[] {
  const error = ERROR_PATHS.map((path) => textAt(status, ...path)).find(Boolean);
  if (error !== undefined) return [reported(false, 'it reports an error', '', error)];
  const unmet = ['ready', 'healthy', 'applied'].find((field) => valueAt(status, field) === false);
  if (unmet !== undefined) return [reported(false, `status.${unmet} is false`, '', textAt(status, 'message') ?? '')];
  const wanted =
    numberAt(spec, 'replicas') ?? numberAt(status, 'desiredNumberScheduled') ?? numberAt(status, 'replicas') ?? 0;
  const [ready = wanted] = ['readyReplicas', 'availableReplicas', 'numberReady'].flatMap(
    (it) => numberAt(status, it) ?? [],
  );
  return ready < wanted ? [progressing(`${ready} of ${wanted} replicas are ready`)] : [];
}
