import { SECRET_TYPE } from '../logins.ts';
import { filter, literal, member, normalized } from './code.ts';
import { conditionsOf, each, only, withValues, type GeneratorConverter } from './loop.ts';

const OWN_SERVER = 'https://kubernetes.default.svc';

/** A cluster's name is that of its Secret. The one named in-cluster is the agent's own, and needs no kubeconfig. */
export const fromClusters: GeneratorConverter = (spec, set, outer) => {
  if (spec.at('flatList').flag()) throw new Error(`${spec.at('flatList').name} has no counterpart`);
  const [cluster, targetPath] = [set.name('cluster'), set.name('clusters')];
  set.valuesFrom.push({ clusters: { targetPath } });
  spec.note(
    "now lists the Secrets beside the parent that have the label towline.dev/cluster. Make one for each of Argo CD's " +
      'cluster Secrets, named after the cluster, with its labels and annotations, its URL in the annotation server, ' +
      'and a kubeconfig under the key value. The one named in-cluster needs no kubeconfig.',
  );
  const labelOf = (key: string): string => (key === SECRET_TYPE ? '"cluster"' : member(`${cluster}.labels`, [key]));
  const conditions = conditionsOf(spec.at('selector'), labelOf, (text) => set.expression(text, outer));
  const listed = `values.${targetPath}`;
  // With no selector, Argo CD adds its own cluster unless a Secret stands for it.
  const own = `[] if ",in-cluster," in ("," ~ (${filter(listed, 'join', '","', '"name"')}) ~ ",") else ${literal([{ name: 'in-cluster', labels: {}, annotations: {} }])}`;
  const fields = {
    name: `${cluster}.name`,
    nameNormalized: normalized(`${cluster}.name`),
    server: `${literal(OWN_SERVER)} if ${cluster}.name == "in-cluster" else ${cluster}.annotations.server or ${cluster}.name`,
    project: '""',
    metadata: { labels: `${cluster}.labels`, annotations: `${cluster}.annotations` },
  };
  for (const code of [fields.name, fields.nameNormalized, fields.server]) set.clusterNames.set(code, fields.name);
  const tags = [each(cluster, conditions.length > 0 ? listed : filter(listed, 'concat', own)), ...only(conditions)];
  return withValues({ tags, layers: [{ fields }] }, spec, set, outer);
};
