import type { Finding } from '../verdict.ts';
import type { Condition } from './conditions.ts';
import { isWord, reported } from './reported.ts';
import * as WORDS from './words.ts';
import { wordsOf } from './words.ts';

export function summaryOf(conditions: readonly Condition[]): Condition | undefined {
  return WORDS.SUMMARIES.flatMap((type) => conditions.filter(({ words }) => words === type))[0];
}

export function saysAtRest(conditions: readonly Condition[]): boolean {
  const summary = summaryOf(conditions);
  if (summary !== undefined && !summary.holds && WORDS.AT_REST.test(wordsOf(summary.reason))) return true;
  return conditions.some(({ words, holds }) => holds && WORDS.PAUSE.test(words));
}

/** A finding for each condition of one list that tells of trouble or of work under way. */
export function conditionFindings(conditions: readonly Condition[]): Finding[] {
  const summary = summaryOf(conditions);
  // Some controllers add a condition at each step and reset none, so that an earlier one no longer holds.
  const goals = conditions.every(({ holds }) => holds) ? conditions.filter(({ words }) => WORDS.GOAL.test(words)) : [];
  const current = conditions.filter(
    ({ words, time }) => WORDS.STANDING.test(words) || !goals.some((goal) => goal.time > time),
  );
  const isUnmet = summary !== undefined && (!summary.holds || hasEndedBadly(summary));
  const others = current.filter((condition) => condition !== summary && isTrouble(condition, summary));
  // A summary such as "Unavailable" says less than the error behind it, and more than "Reconciling".
  const unmet = [...others.filter(hasErrorReason), ...(isUnmet ? [summary] : []), ...others];
  return [...new Set(unmet)].map((condition) => {
    const { type, status, reason, message } = condition;
    const subject = isWord(type) && isWord(status) ? `${type} is ${status}` : 'a condition is not met';
    const speaksForItself = type === 'Ready' && reason + message !== '';
    return reported(isFailure(condition, summary), speaksForItself ? '' : subject, reason, message);
  });
}

function hasErrorReason({ reason }: Condition): boolean {
  return WORDS.ERROR.test(wordsOf(reason));
}

/** Such as Complete=True with the reason JobFailed. */
function hasEndedBadly(condition: Condition): boolean {
  return condition.holds === true && condition.words.startsWith('complete') && hasErrorReason(condition);
}

function isTrouble(condition: Condition, summary: Condition | undefined): boolean {
  const { words, holds, reason, severity } = condition;
  const why = wordsOf(reason);
  if (holds === true && WORDS.TROUBLE.test(words)) return true;
  if (severity === 'Info' || WORDS.AT_REST.test(why) || WORDS.UNUSED.test(why)) return false;
  // A Deployment's Progressing stays True after its rollout, and many operators copy that.
  if (words === 'progressing') return holds ? WORDS.UNDER_WAY.test(why) : hasErrorReason(condition);
  if (holds !== true && WORDS.ESSENTIAL.test(words)) return holds === false || summary === undefined;
  if (summary !== undefined || WORDS.SIDE_WORK.test(words)) return false;
  const isNegative = WORDS.TROUBLE.test(words) || WORDS.PARTIAL_TROUBLE.test(words);

  if (holds) return isNegative || WORDS.UNDER_WAY.test(words);
  if (!isNegative && WORDS.ACTIVITY.test(words) && holds === false) return hasErrorReason(condition);
  const isExplained = hasErrorReason(condition) || /^(waiting|pending)\b/.test(why);
  // Unknown alone is no sign: Cilium's IPsAvailable has that status for good, and a count for its message.
  const isUnmet = holds === false || WORDS.UNDER_WAY.test(why);
  return !isNegative && (isExplained || (isUnmet && WORDS.EXPECTED.test(words) && !WORDS.INFORMATIONAL.test(words)));
}

function isFailure(condition: Condition, summary: Condition | undefined): boolean {
  const { words, holds, reason, message } = condition;
  if (words === 'stalled' || hasEndedBadly(condition)) return true;
  if (holds === undefined || WORDS.MAY_PASS.test(wordsOf(`${reason} ${message}`))) return false;
  if (WORDS.FINAL.test(wordsOf(reason))) return true;
  if (holds) return WORDS.FAILURE.test(words);
  // An error while the object is ready is a change that was refused. Before that, it may be a wait for another object.
  const isRefusedChange = summary?.holds === true && WORDS.ESSENTIAL.test(words) && hasErrorReason(condition);
  return isRefusedChange || WORDS.ADMISSION.test(words);
}
