import type { JsonMap } from '../../../../api/json.ts';
import { isSshUrl, newAccount, unlessEmpty, type ConversionContext, type Draft } from '../draft.ts';
import type { Field } from '../field.ts';

/** kapp's flags that change only what it prints, or how fast it works. */
const INCIDENTAL_FLAG =
  /^--(column|debug|json|tty|logs.*|kube-api-.*|diff-(?!run).*|app-changes-.*|apply-timeout|.*-(concurrency|interval))$/;

/** An App has most of kapp-controller's fields, so every field that is not named here is copied. */
export function fromKapp(object: Field, context: ConversionContext): Draft {
  const spec = object.at('spec');
  const converted = {
    ...identityOf(spec, context),
    fetch: spec.at('fetch').items().map(sourceOf),
    template: unlessEmpty(spec.at('template').items().flatMap(stepsOf)),
    deploy: [{ apply: optionsOf(spec.at('deploy').items()[0]?.at('kapp')) }],
  };
  return { namespace: context.namespace, spec: { ...spec.rest(), ...converted } };
}

function identityOf(spec: Field, context: ConversionContext): JsonMap {
  const [account, cluster] = [spec.at('serviceAccountName'), spec.at('cluster')];
  if (!account.isSet) return cluster.isSet ? { cluster: cluster.take() } : newAccount(account, context);
  cluster.drop('serviceAccountName overrides it');
  return { serviceAccountName: account.text() };
}

function sourceOf(source: Field): JsonMap {
  const [git, bundle] = [source.at('git'), source.at('imgpkgBundle')];
  if (bundle.isSet) {
    bundle.note('becomes an image source, which has its files but no nested bundles', true);
    const url = bundle.at('image').text();
    return { ...source.rest(), image: { url, ...bundle.rest() } };
  }
  if (!git.isSet) return source.rest();
  git.at('depth').drop('Towline fetches only the commit');
  git.at('lfsSkipSmudge').drop('Towline never fetches from Git LFS');
  git.at('forceHTTPBasicAuth').drop('Towline always sends a password that way');
  const url = git.at('url').requiredText();
  if (isSshUrl(url)) git.at('url').note('uses SSH, so its Secret must have ssh-knownhosts');
  return { ...source.rest(), git: { url, ...git.rest() } };
}

function stepsOf(step: Field): JsonMap[] {
  const [kbld, sops, ytt, helm] = [step.at('kbld'), step.at('sops'), step.at('ytt'), step.at('helmTemplate')];
  kbld.dropAndPause('images stay as the manifests name them. Pin their digests there, or their pods restart.');
  if (ytt.isSet) ytt.note("needs ytt, which the agent's image lacks. For plain YAML, remove the step.");
  ytt.at('strict').drop('ytt runs without that check');
  if (helm.isSet)
    helm.note("runs the chart's hooks, if any, and recreates their objects. kapp deployed them as plain objects.");
  for (const key of ['kubernetesVersion', 'kubernetesAPIs']) {
    if (helm.at(key).keys().length > 0) helm.at(key).dropAndPause("a chart always sees the cluster's");
  }
  const kept = {
    ...step.rest(),
    ...(sops.isSet && { sops: sops.rest() }),
    ...(ytt.isSet && { ytt: ytt.rest() }),
    ...(helm.isSet && { helmTemplate: helm.rest() }),
  };
  return Object.keys(kept).length > 0 ? [kept] : [];
}

function optionsOf(kapp: Field | undefined): JsonMap {
  // kapp's default wait timeout is 15 minutes.
  const options: JsonMap = { adopt: true, timeout: '15m' };
  if (kapp === undefined) return options;
  kapp.at('inspect').drop('towline status shows the objects');
  for (const flag of kapp.at('delete', 'rawOptions').items()) flag.dropAndPause('teardown takes no flags');
  const mappings = kapp.at('mapNs').items();
  const mapNs = mappings.map((entry) => entry.text());
  for (const flag of kapp.at('rawOptions').items()) {
    const [name = '', value] = (flag.text() ?? '').split(/=(.*)/s);
    const isOn = value === undefined || /^(1|t|true)$/i.test(value);
    if (name === '--wait') options.wait = isOn;
    else if (name === '--dangerous-allow-empty-list-of-resources') options.allowEmpty = isOn;
    else if (name === '--wait-timeout' && value) options.timeout = value;
    else if (name === '--into-ns' && value) options.intoNs = value;
    else if (name === '--map-ns' && value) mapNs.push(...value.split(','));
    else if (INCIDENTAL_FLAG.test(name)) flag.drop('it only tunes kapp');
    else flag.dropAndPause('an App has no such option');
  }
  return { ...options, ...kapp.rest(), mapNs: unlessEmpty(mapNs) };
}
