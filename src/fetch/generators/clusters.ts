import { Failure } from '../../api/failure.ts';
import type { Answer } from '../../api/generated.ts';
import { describeSelector, faultOf, selects } from '../../api/label-selector.ts';
import { LABEL } from '../../api/marks.ts';
import type { ObjectMeta } from '../../api/object.ts';
import type { GeneratorSpec, LabelSelector } from '../../api/spec/generators.ts';
import { compareText } from '../../api/wording.ts';
import { forEachInSlices } from '../../host/concurrency.ts';
import { invalid } from '../problem.ts';
import { clusterOf, type Cluster } from './cluster-metadata.ts';
import type { Generator } from './generator.ts';

export function openClusters({ selector: given = {} }: GeneratorSpec<'clusters'>): Generator {
  const fault = faultOf(given);
  if (fault !== undefined) throw invalid('InvalidSelector', fault, 'Correct it.', 'selector');
  const { matchLabels, matchExpressions = [] } = given;
  const selector: LabelSelector = {
    matchLabels,
    matchExpressions: [...matchExpressions, { key: LABEL.cluster, operator: 'Exists' }],
  };
  let last: { secrets: readonly ObjectMeta[]; answer: Answer } | undefined;
  return {
    async answer({ clusterSecrets: secrets }) {
      if (secrets instanceof Failure) throw secrets;
      if (last?.secrets !== secrets) last = { secrets, answer: await answerOf(secrets, selector) };
      return last.answer;
    },
  };
}

/** A Secret that a finalizer holds is left out, so that its cluster's Apps are torn down while they have a kubeconfig. */
async function answerOf(secrets: readonly ObjectMeta[], selector: LabelSelector): Promise<Answer> {
  const clusters: Cluster[] = [];
  await forEachInSlices(secrets, (secret) => {
    if (secret.deletionTimestamp === undefined && selects(selector, secret.labels ?? {}))
      clusters.push(clusterOf(secret));
  });
  clusters.sort((a, b) => compareText(a.name, b.name));
  return { value: clusters, query: describeSelector(selector), items: clusters.map(({ name }) => name) };
}
