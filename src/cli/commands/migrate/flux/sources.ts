// Converts the spec of a GitRepository, an OCIRepository or a HelmRepository to an entry of an App's `fetch`.
import { valid as isVersion } from 'semver';
import type { JsonMap } from '../../../../api/json.ts';
import { unlessEmpty } from '../draft.ts';
import type { Field } from '../field.ts';
import { hasVariables } from './variables.ts';

/** In Flux's order of precedence. */
const GIT_REFS = ['commit', 'name', 'semver', 'tag', 'branch'];
const OCI_REFS = ['digest', 'semver', 'tag'];
const CHART_LAYER = 'application/vnd.cncf.helm.chart.content.v1.tar+gzip';
const FLUX_LAYER = 'application/vnd.cncf.flux.content.v1.tar+gzip';

/** Turns a source's reference to a Secret into the App's, and records where that Secret is. */
export type SecretAt = (ref: Field) => JsonMap | undefined;

export function gitOf(spec: Field, secretAt: SecretAt): JsonMap {
  const url = spec.at('url').requiredText();
  const verify = spec.at('verify');
  verify.at('mode').drop('a signature on either the commit or its tag is enough');
  if (!['generic', 'github'].includes(spec.at('provider').text() ?? '')) {
    spec.at('provider').drop('give the App a Secret with a token or a key');
  }
  dropConnection(spec);
  spec.at('gitImplementation').drop('Towline has only one');
  const [chosen, ref] = chosenRef(spec.at('ref'), GIT_REFS) ?? ['branch', 'master'];
  const git = {
    url,
    ...(chosen === 'semver' ? { refSelection: { semver: { constraints: ref } } } : ref !== 'HEAD' && { ref }),
    secretRef: secretAt(spec.at('secretRef')),
    submodules: spec.at('recurseSubmodules').flag() || undefined,
    verification: verify.isSet ? { publicKeysSecretRef: secretAt(verify.at('secretRef')) } : undefined,
  };
  return { git };
}

/** `at` is where Flux has the files. It keeps the top folder of a chart's archive, which an App does not see. */
export function ociOf(spec: Field, secretAt: SecretAt, isChart: boolean): { source: JsonMap; at: string } {
  const url = spec.at('url').requiredText();
  const [chosen, ref] = chosenRef(spec.at('ref'), OCI_REFS) ?? ['tag', 'latest'];
  const [login, verification] = [loginOf(spec, secretAt), verificationOf(spec.at('verify'), secretAt)];
  const [layer, isInsecure] = [spec.at('layerSelector'), spec.at('insecure').flag()];
  dropConnection(spec);
  layer.at('operation').take();
  if (![undefined, FLUX_LAYER, CHART_LAYER].includes(layer.at('mediaType').text()) && !isChart) {
    layer.note('is left out: the App sees the files of all layers', true);
  }
  const filter = spec.at('ref', 'semverFilter');
  if (filter.take() !== undefined && filter.text() !== '.*' && chosen === 'semver') {
    filter.dropAndPause('the App takes the highest version in the range');
  }
  const slash = url.lastIndexOf('/');
  const name = url.slice(slash + 1);
  // Registries allow no + in a tag, so helm writes _ for it.
  const version = chosen === 'tag' ? ref.replaceAll('_', '+') : ref;
  const isOfVersion = chosen === 'semver' || (chosen === 'tag' && (hasVariables(ref) || isVersion(version) !== null));
  if (isChart && isOfVersion && !isInsecure) {
    const repository = { url: url.slice(0, slash), ...login };
    return { source: { helmChart: { name, version, repository, verification } }, at: name };
  }
  const address = isInsecure ? url.replace(/^oci:/, 'http:') : url;
  const image =
    chosen === 'semver'
      ? { url: address, tagSelection: { semver: { constraints: ref } } }
      : { url: `${address}${chosen === 'digest' ? '@' : ':'}${ref}` };
  return {
    source: { image: { ...image, ...login, verification } },
    at: layer.at('mediaType').text() === CHART_LAYER ? name : '',
  };
}

export function helmRepositoryOf(spec: Field, secretAt: SecretAt): JsonMap {
  const url = spec.at('url').requiredText().replace(/\/+$/, '');
  spec.at('type').take();
  spec.at('passCredentials').drop("the login goes only to the repository's own host");
  spec.at('insecure').dropAndPause("fetch the chart as an image, with an http:// URL and the chart's name as subPath");
  dropConnection(spec);
  return { url, ...loginOf(spec, secretAt) };
}

export function verificationOf(verify: Field, secretAt: SecretAt): JsonMap | undefined {
  if (!verify.isSet) return undefined;
  if ((verify.at('provider').text() ?? 'cosign') !== 'cosign') {
    verify.dropAndPause('an App checks only the signatures of cosign');
    return undefined;
  }
  const [keys, matches] = [verify.at('secretRef'), verify.at('matchOIDCIdentity')];
  if (keys.isSet) {
    matches.take();
    return { publicKeysSecretRef: secretAt(keys) };
  }
  // Flux's patterns may match any part of the text.
  const anywhere = (pattern: Field): string => `^.*(?:${pattern.text() ?? ''}).*`;
  const identities = matches.items().map((one) => ({
    issuer: anywhere(one.at('issuer')),
    subject: anywhere(one.at('subject')),
  }));
  return {
    identities: unlessEmpty(identities) ?? [{ issuer: '^.*', subject: '^.*' }],
    trustedRootSecretRef: secretAt(verify.at('trustedRootSecretRef')),
  };
}

function loginOf(spec: Field, secretAt: SecretAt): JsonMap {
  const [login, certificates] = [spec.at('secretRef'), spec.at('certSecretRef')];
  const provider = spec.at('provider').text();
  if (login.isSet) certificates.drop("add its keys to the App's copy of the Secret in secretRef");
  return {
    secretRef: secretAt(login.isSet ? login : certificates),
    provider: provider === 'generic' ? undefined : provider,
  };
}

function dropConnection(spec: Field): void {
  if (!['60s', '1m', '1m0s'].includes(spec.at('timeout').text() ?? '')) {
    spec.at('timeout').drop("the agent's limits apply");
  }
  spec.at('serviceAccountName').drop("a source signs in with its secretRef, or as the App's account");
  spec.at('proxySecretRef').drop('a proxy is set on the agent');
  spec.at('accessFrom').drop('each App has its own sources');
}

function chosenRef(ref: Field, keys: readonly string[]): [key: string, value: string] | undefined {
  const [chosen, ...overridden] = keys.filter((key) => ref.at(key).isSet);
  for (const key of overridden) ref.at(key).drop(`${chosen} overrides it`);
  return chosen === undefined ? undefined : [chosen, ref.at(chosen).requiredText()];
}
