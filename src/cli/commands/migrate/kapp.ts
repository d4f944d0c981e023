import type { JsonMap } from '../../../api/json.ts';
import { isSshUrl, newAccount, unlessEmpty, type Draft, type Surroundings } from './draft.ts';
import type { Field } from './field.ts';

/** kapp's flags that change only what it prints, or how fast it works. */
const INCIDENTAL_FLAG =
  /^--(column|debug|json|tty|logs.*|kube-api-.*|diff-(?!run).*|app-changes-.*|apply-timeout|.*-(concurrency|interval))$/;

/** An App keeps most of kapp-controller's fields, so all that is not named here is copied. */
export function fromKapp(object: Field, surroundings: Surroundings): Draft {
  const spec = object.at('spec');
  const converted = {
    ...identityOf(spec, surroundings),
    fetch: spec.at('fetch').items().map(sourceOf),
    template: unlessEmpty(spec.at('template').items().flatMap(stepsOf)),
    deploy: [{ apply: optionsOf(spec.at('deploy').items()[0]?.at('kapp')) }],
  };
  return { namespace: surroundings.namespace, spec: { ...spec.rest(), ...converted } };
}

function identityOf(spec: Field, surroundings: Surroundings): JsonMap {
  const [account, cluster] = [spec.at('serviceAccountName'), spec.at('cluster')];
  if (!account.isSet) return cluster.isSet ? { cluster: cluster.take() } : newAccount(account, surroundings);
  cluster.drop('serviceAccountName overrides it');
  return { serviceAccountName: account.text() };
}

function sourceOf(source: Field): JsonMap {
  const [git, bundle] = [source.at('git'), source.at('imgpkgBundle')];
  if (bundle.isSet) {
    bundle.remark('becomes an image source, which has its files but no nested bundles', true);
    const url = bundle.at('image').text();
    return { ...source.rest(), image: { url, ...bundle.rest() } };
  }
  if (!git.isSet) return source.rest();
  git.at('depth').drop('Towline fetches only the commit');
  git.at('lfsSkipSmudge').drop('Towline never fetches from Git LFS');
  git.at('forceHTTPBasicAuth').drop('Towline always sends a password that way');
  const url = git.at('url').requiredText();
  if (isSshUrl(url)) git.at('url').remark('uses SSH, so its Secret must have ssh-knownhosts');
  return { ...source.rest(), git: { url, ...git.rest() } };
}

function stepsOf(step: Field): JsonMap[] {
  const [kbld, sops, ytt, helm] = [step.at('kbld'), step.at('sops'), step.at('ytt'), step.at('helmTemplate')];
  kbld.lose('images stay as the manifests name them. Pin their digests there, or their pods restart.');
  if (sops.at('pgp').isSet) sops.lose('Towline decrypts with age, and not with PGP');
  if (ytt.isSet) ytt.remark("needs ytt, which the agent's image lacks. For plain YAML, remove the step.");
  ytt.at('strict').drop('ytt runs without that check');
  if (helm.isSet)
    helm.remark("runs the chart's hooks, if any, and makes their objects anew. kapp deployed them as any other.");
  for (const key of ['kubernetesVersion', 'kubernetesAPIs']) {
    const fact = helm.at(key);
    if (fact.keys().length > 0) fact.lose("a chart always sees the cluster's");
  }
  const kept = {
    ...step.rest(),
    ...(sops.isSet && !sops.at('pgp').isSet && { sops: sops.rest() }),
    ...(ytt.isSet && { ytt: ytt.rest() }),
    ...(helm.isSet && { helmTemplate: helm.rest() }),
  };
  return Object.keys(kept).length > 0 ? [kept] : [];
}

function optionsOf(kapp: Field | undefined): JsonMap {
  // As long as kapp waits.
  const options: JsonMap = { adopt: true, timeout: '15m' };
  if (kapp === undefined) return options;
  kapp.at('inspect').drop('towline status shows the objects');
  for (const flag of kapp.at('delete', 'rawOptions').items()) flag.lose('teardown takes no flags');
  const mapNs = kapp
    .at('mapNs')
    .items()
    .map((entry) => entry.text());
  for (const flag of kapp.at('rawOptions').items()) {
    const [name = '', value] = (flag.text() ?? '').split(/=(.*)/s);
    const isOn = value === undefined || /^(1|t|true)$/i.test(value);
    if (name === '--wait') options.wait = isOn;
    else if (name === '--dangerous-allow-empty-list-of-resources') options.allowEmpty = isOn;
    else if (name === '--wait-timeout' && value) options.timeout = value;
    else if (name === '--into-ns' && value) options.intoNs = value;
    else if (name === '--map-ns' && value) mapNs.push(...value.split(','));
    else if (INCIDENTAL_FLAG.test(name)) flag.drop('it only tunes kapp');
    else flag.lose('an App has no such option');
  }
  return { ...options, ...kapp.rest(), mapNs: unlessEmpty(mapNs) };
}
