// Tells what is wrong with an App from what only its cluster could know.
import { Failure, type FailureDetails } from '../../../../api/failure.ts';
import type { AppSpec } from '../../../../api/spec/app.ts';
import { generatorsOf } from '../../../../api/spec/origins.ts';
import { someOf } from '../../../../api/wording.ts';
import type { Trace } from '../../../../render/trace.ts';
import { downwardItemsOf, needsClusterFacts } from '../../../../render/values/downward.ts';
import { mayLackAnswer } from '../../../local/cluster-questions.ts';
import type { Finding } from '../report.ts';

/** A finding that has no App and no file yet. `where` is as in a Failure. */
export interface Remark extends Pick<Finding, 'level'>, Pick<FailureDetails, 'reason' | 'where' | 'cause' | 'hint'> {}

/** These are faults of the machine that runs the check. A check without helm must not pass each chart. */
const OF_THIS_MACHINE = ['ToolNotFound', 'CacheUnavailable', 'InvalidProxy'];
/** The values of an optional or encrypted Secret could mend a failure with one of these reasons. */
const OF_VALUES = ['VariableNotSet', 'MissingValue', 'TemplateError', 'TemplateFailed', 'InvalidValues'];
const NOT_KNOWN = 'NotKnown';

/** Ends a render that cannot go on offline. It is a Failure, since engines pass those on. */
export function notKnown(reason: string, cause: string, where?: string): Failure {
  return new Failure({ stage: 'fetch', reason: NOT_KNOWN + reason, cause, where });
}

export function notChecked(reason: string, cause: string, where?: string): Remark {
  return { level: 'notChecked', reason, cause, where };
}

export function refuseClusterInputs(spec: AppSpec): void {
  for (const { kind, field } of generatorsOf(spec)) {
    if (kind === 'clusters') throw notKnown('NeedsCluster', 'only the cluster has the list of clusters', field);
    if (kind === 'pullRequests') throw notKnown('NeedsForge', 'open pull requests are not looked up', field);
  }
  if (needsClusterFacts(spec) || downwardItemsOf(spec).some(({ fieldPath }) => fieldPath === 'metadata.uid')) {
    throw notKnown('NeedsCluster', 'a downwardAPI item takes a value that only the cluster has');
  }
}

/** Throws for a fault of this machine. `lacking` names values that the render had to do without. */
export function remarkOf({ details }: Failure, trace?: Trace, lacking?: Remark): Remark {
  const { reason, where, cause, hint } = details;
  if (OF_THIS_MACHINE.includes(reason)) throw new Error([cause, hint].filter(Boolean).join('. '));
  if (reason.startsWith(NOT_KNOWN)) return notChecked(reason.slice(NOT_KNOWN.length), cause, where);
  if (reason === 'ReferenceNotFound') return notChecked('NeedsCluster', cause);
  if (lacking !== undefined && OF_VALUES.includes(reason)) {
    return notChecked(lacking.reason, `${cause.replace(/\.$/, '')}, maybe because ${lacking.cause}`, where);
  }
  if (reason === 'DecryptionFailed' || (reason === 'StillEncrypted' && cause.includes("the step's keys"))) {
    return notChecked('Encrypted', 'this is encrypted, and the check has no keys', where);
  }
  if (reason === 'TemplateFailed' && mayLackAnswer(details, trace)) {
    return notChecked('NeedsCluster', `the chart fails without the cluster that it asks: ${cause}`, where);
  }
  return { level: 'problem', reason, where, cause, hint };
}

export function clusterQuestionsIn({ clusterQuestions }: Trace): Remark[] {
  const paths = [...clusterQuestions.keys()];
  const cause = `the chart may ask the cluster, by lookup or for its APIs, and was rendered as for an empty one`;
  return paths.length === 0 ? [] : [notChecked('NeedsCluster', `${cause}: ${someOf(paths, 2)}`)];
}
