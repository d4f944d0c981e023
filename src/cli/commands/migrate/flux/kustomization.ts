import type { JsonMap } from '../../../../api/json.ts';
import { toYaml } from '../../../../api/yaml.ts';
import { newAccount, newKubeconfig, unlessEmpty, type ConversionContext, type Draft } from '../draft.ts';
import type { Field } from '../field.ts';
import { kustomizeSteps, subPathOf, type Image } from '../kustomize.ts';

/** In Flux's order of precedence. */
const REF_FIELDS = ['commit', 'name', 'semver', 'tag', 'branch'];
/** Flux's expressions see an object's fields as variables. String literals are matched only to skip them. */
const STRING_OR_VARIABLE =
  /("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|(?<![\w.])(?:apiVersion|kind|metadata|spec|status|data)\b/g;

export function fromFlux(object: Field, context: ConversionContext): Draft {
  const spec = object.at('spec');
  const { repository, isElsewhere } = repositoryOf(spec.at('sourceRef'), context);
  const git = { ...gitOf(repository, isElsewhere), subPath: subPathOf(spec.at('path')) };
  const namespace = spec.at('targetNamespace').text();
  const template = kustomizeSteps(spec, spec.at('images').items().map(imageOf), { namespace });
  spec.at('postBuild').dropAndPause('nothing fills in ${variables}. Use patches, or a nunjucks step with values.');
  spec.at('interval').drop("drift is corrected at once, and the GitRepository's interval is the syncPeriod");
  spec.at('retryInterval').drop('retries start after 1s, and double up to the syncPeriod');
  spec.at('force').drop('annotate each object that may be recreated with towline.dev/replace');
  const dependencyOf = (app: Field): JsonMap => ({
    name: app.at('name').text(),
    namespace: app.at('namespace').text(),
  });
  const dependsOn = spec.at('dependsOn').items().map(dependencyOf);
  const prune = spec.at('prune').flag() ?? false;
  const waiting = waitingOf(spec);
  const ignoreFields = unlessEmpty(spec.at('ignore').items().map(ignoredOf));
  return {
    namespace: context.namespace,
    spec: {
      ...identityOf(spec, context),
      defaultNamespace: namespace,
      syncPeriod: repository.at('interval').text(),
      paused: [spec, repository].map((part) => part.at('suspend').flag()).includes(true) || undefined,
      noopDelete: isOrphaning(spec.at('deletionPolicy'), prune) || undefined,
      fetch: [{ git }],
      template: unlessEmpty([...decryptionOf(spec.at('decryption')), ...template]),
      overlays: overlaysOf(spec.at('commonMetadata')),
      deploy: [{ apply: { adopt: true, prune, ...waiting, ignoreFields } }],
      dependsOn: unlessEmpty(dependsOn),
    },
  };
}

function repositoryOf(ref: Field, context: ConversionContext): { repository: Field; isElsewhere: boolean } {
  ref.at('apiVersion').take();
  const kind = ref.at('kind').requiredText();
  if (kind !== 'GitRepository') throw new Error(`its source is of the kind ${kind}, and only a GitRepository converts`);
  const [name, namespace] = [ref.at('name').requiredText(), ref.at('namespace').text() ?? context.namespace];
  const repository = context.open('GitRepository.source.toolkit.fluxcd.io', namespace, name);
  if (repository !== undefined) return { repository, isElsewhere: namespace !== context.namespace };
  throw new Error(`the GitRepository ${namespace ? `${namespace}/` : ''}${name} is in none of the files`);
}

function imageOf(image: Field): Image {
  const [name, newName, newTag, digest] = ['name', 'newName', 'newTag', 'digest'].map((key) => image.at(key).text());
  return { name, newName, newTag, digest };
}

function identityOf(spec: Field, context: ConversionContext): JsonMap {
  const [account, kubeConfig] = [spec.at('serviceAccountName'), spec.at('kubeConfig')];
  if (!kubeConfig.isSet) return account.isSet ? { serviceAccountName: account.text() } : newAccount(account, context);
  account.dropAndPause("in another cluster the App has all the rights of the kubeconfig's user");
  const secret = kubeConfig.at('secretRef');
  if (!secret.isSet) return newKubeconfig(kubeConfig, context);
  const key = secret.at('key').text();
  if (key === undefined) secret.note('is read from the key value. If the Secret has value.yaml, set that as key.');
  return { cluster: { kubeconfigSecretRef: { name: secret.at('name').text(), key } } };
}

function isOrphaning(field: Field, prune: boolean): boolean {
  const policy = field.text() ?? 'MirrorPrune';
  if (policy === 'Orphan') return true;
  if (policy !== 'MirrorPrune' && !prune) field.drop('an App that does not prune also keeps its objects at teardown');
  return false;
}

function decryptionOf(decryption: Field): JsonMap[] {
  const name = decryption.at('secretRef', 'name').text();
  if (name === undefined) {
    decryption.dropAndPause("add a sops step with the provider of the keys' cloud");
    return [];
  }
  decryption.at('provider').take();
  decryption.note("takes age and PGP keys from its Secret. For a cloud's key service, set provider on the sops step.");
  const keys = { privateKeysSecretRef: { name } };
  return [{ sops: { age: keys, pgp: keys } }];
}

/** Unlike kustomize's common labels and annotations, Flux's do not reach pod templates. */
function overlaysOf(common: Field): JsonMap[] | undefined {
  const [labels, annotations] = [common.at('labels').map(), common.at('annotations').map()];
  if (labels === undefined && annotations === undefined) return undefined;
  const metadata = { name: 'any', ...(labels && { labels }), ...(annotations && { annotations }) };
  const patch = toYaml({ apiVersion: 'v1', kind: 'Any', metadata });
  return [{ patch, target: { name: '.*' } }];
}

function waitingOf(spec: Field): JsonMap {
  const [waitsForAll, listed] = [spec.at('wait').flag(), spec.at('healthChecks')];
  listed.drop('the App waits for all the objects that it deploys, and for no others');
  return {
    wait: waitsForAll === true || listed.isSet,
    timeout: spec.at('timeout').text(),
    healthChecks: unlessEmpty(spec.at('healthCheckExprs').items().map(healthCheckOf)),
  };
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

function ignoredOf(rule: Field): JsonMap {
  const target = rule.at('target');
  for (const key of ['group', 'version']) target.at(key).drop('ignoreFields chooses objects by kind and name');
  const [kind, name] = ['kind', 'name'].map((key) => {
    const pattern = target.at(key).text();
    if (pattern && /[^\w.-]/.test(pattern)) target.at(key).note('is a pattern, and is taken as a plain name', true);
    return pattern;
  });
  return { kind, name, paths: rule.at('paths').take() };
}

/** Converts the spec of a GitRepository. `isElsewhere` is true if it is not in the App's namespace. */
function gitOf(spec: Field, isElsewhere: boolean): JsonMap {
  const url = spec.at('url').requiredText();
  const secretAt = (ref: Field): JsonMap | undefined => {
    if (ref.isSet && isElsewhere) ref.note("is in another namespace. Copy that Secret to the App's.");
    return ref.map();
  };
  const [login, verify] = [spec.at('secretRef'), spec.at('verify')];
  verify.at('mode').drop('a signature on either the commit or its tag is enough');
  if (!['generic', 'github'].includes(spec.at('provider').text() ?? ''))
    spec.at('provider').drop('give the App a Secret with a token or a key');
  if (!['60s', '1m', '1m0s'].includes(spec.at('timeout').text() ?? ''))
    spec.at('timeout').drop("the agent's limits apply");
  spec.at('serviceAccountName').drop('it goes with provider');
  spec.at('proxySecretRef').drop('a proxy is set on the agent');
  spec.at('gitImplementation').drop('Towline has only one');
  spec.at('sparseCheckout').dropAndPause('the App sees the whole repository');
  spec.at('ignore').dropAndPause('the App sees every file');
  spec.at('include').dropAndPause('add each repository to fetch');
  return {
    url,
    ...refOf(spec.at('ref')),
    secretRef: secretAt(login),
    submodules: spec.at('recurseSubmodules').flag() || undefined,
    verification: verify.isSet ? { publicKeysSecretRef: secretAt(verify.at('secretRef')) } : undefined,
  };
}

function refOf(ref: Field): JsonMap {
  const [chosen, ...overridden] = REF_FIELDS.filter((key) => ref.at(key).isSet);
  if (chosen === undefined) return { ref: 'master' };
  for (const key of overridden) ref.at(key).drop(`${chosen} overrides it`);
  const text = ref.at(chosen).text();
  return chosen === 'semver' ? { refSelection: { semver: { constraints: text } } } : { ref: text };
}
