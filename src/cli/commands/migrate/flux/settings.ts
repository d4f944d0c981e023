// The fields that a Kustomization and a HelmRelease share.
import type { JsonMap } from '../../../../api/json.ts';
import { duration } from '../../../../api/spec/fields.ts';
import { toYaml } from '../../../../api/yaml.ts';
import { newAccount, newKubeconfig, unlessEmpty, type ConversionContext } from '../draft.ts';
import type { Field } from '../field.ts';
import type { Image } from '../kustomize.ts';

/** Flux's expressions see an object's fields as variables. String literals are matched only to skip them. */
const STRING_OR_VARIABLE =
  /("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|(?<![\w.])(?:apiVersion|kind|metadata|spec|status|data)\b/g;

export function identityOf(spec: Field, context: ConversionContext): JsonMap {
  const [account, kubeConfig] = [spec.at('serviceAccountName'), spec.at('kubeConfig')];
  if (!kubeConfig.isSet) return account.isSet ? { serviceAccountName: account.text() } : newAccount(account, context);
  account.dropAndPause("in another cluster the App has all the rights of the kubeconfig's user");
  const secret = kubeConfig.at('secretRef');
  if (!secret.isSet) return newKubeconfig(kubeConfig, context);
  const key = secret.at('key').text();
  if (key === undefined) secret.note('is read from the key value. If the Secret has value.yaml, set that as key.');
  return { cluster: { kubeconfigSecretRef: { name: secret.at('name').text(), key } } };
}

export function imageOf(image: Field): Image {
  const [name, newName, newTag, digest] = ['name', 'newName', 'newTag', 'digest'].map((key) => image.at(key).text());
  return { name, newName, newTag, digest };
}

/** The patches of a Kustomization or a post-renderer, with the two kinds that older API versions have. */
export function patchesIn(spec: Field): { patch: string; target?: JsonMap }[] {
  const entries = (key: string, textOf: (patch: Field) => string): ReturnType<typeof patchesIn> =>
    spec
      .at(key)
      .items()
      .map((entry) => ({ patch: textOf(entry.at('patch')), target: entry.at('target').map() }));
  return [
    ...spec
      .at('patchesStrategicMerge')
      .items()
      .map((patch) => ({ patch: toYaml(patch.take()) })),
    ...entries('patches', (patch) => patch.requiredText()),
    ...entries('patchesJson6902', (patch) => toYaml(patch.take())),
  ];
}

/** Unlike kustomize's common labels and annotations, Flux's do not reach pod templates. */
export function commonMetadataOf(common: Field): JsonMap[] {
  const [labels, annotations] = [common.at('labels').map(), common.at('annotations').map()];
  if (labels === undefined && annotations === undefined) return [];
  const metadata = { name: 'any', ...(labels && { labels }), ...(annotations && { annotations }) };
  return [{ patch: toYaml({ apiVersion: 'v1', kind: 'Any', metadata }), target: { name: '.*' } }];
}

export function timeoutOf(field: Field): string | undefined {
  const timeout = duration.safeParse(field.text()).data;
  if (timeout === undefined) field.drop('a timeout lies between 1s and 168h');
  return timeout;
}

export function healthChecksOf(spec: Field): JsonMap[] | undefined {
  return unlessEmpty(spec.at('healthCheckExprs').items().map(healthCheckOf));
}

export function ignoredFieldsOf(rules: Field): JsonMap[] | undefined {
  return unlessEmpty(rules.items().flatMap(ignoredOf));
}

export function dependenciesOf(spec: Field): { name: string; namespace: string | undefined }[] {
  return spec
    .at('dependsOn')
    .items()
    .map((entry) => {
      entry.at('readyExpr').drop('the App waits until that App is Ready');
      return { name: entry.at('name').requiredText(), namespace: entry.at('namespace').text() };
    });
}

function healthCheckOf(check: Field): JsonMap {
  const withSelf = (text?: string): string | undefined =>
    text?.replace(STRING_OR_VARIABLE, (match, quoted?: string) => quoted ?? `self.${match}`);
  const [current, failed, inProgress] = ['current', 'failed', 'inProgress'].map((key) =>
    withSelf(check.at(key).text()),
  );
  const onceSettled = (expression: string | undefined): string | undefined =>
    expression && inProgress ? `!(${inProgress}) && (${expression})` : expression;
  const [apiVersion, kind] = [check.at('apiVersion').text(), check.at('kind').text()];
  return { apiVersion, kind, ready: onceSettled(current), failed: onceSettled(failed) };
}

function ignoredOf(rule: Field): JsonMap[] {
  const target = rule.at('target');
  for (const key of ['group', 'version', 'namespace']) {
    target.at(key).drop('ignoreFields chooses objects by kind and name');
  }
  const [kind, name] = ['kind', 'name'].map((key) => {
    const pattern = target.at(key).text();
    if (pattern && /[^\w.-]/.test(pattern)) target.at(key).note('is a pattern, and is taken as a plain name', true);
    return pattern;
  });
  const paths = rule
    .at('paths')
    .items()
    .map((path) => path.text());
  if (!paths.includes(undefined)) return [{ kind, name, paths }];
  rule.dropAndPause('ignoreFields cannot name a whole object');
  return [];
}
