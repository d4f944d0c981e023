import type { JsonMap } from '../../../api/json.ts';
import { isSshUrl } from './draft.ts';
import type { Field } from './field.ts';

/** In Flux's order of precedence. */
const REF_FIELDS = ['commit', 'name', 'semver', 'tag', 'branch'];

/** Converts the spec of a GitRepository. `isElsewhere` is true if it is not in the App's namespace. */
export function gitOf(spec: Field, isElsewhere: boolean): JsonMap {
  const url = spec.at('url').requiredText();
  const secretAt = (ref: Field): JsonMap | undefined => {
    if (ref.isSet && isElsewhere) ref.note("is in another namespace. Copy that Secret to the App's.");
    return ref.map();
  };
  const [login, verify] = [spec.at('secretRef'), spec.at('verify')];
  if (login.isSet && isSshUrl(url)) login.note('needs identity as ssh-privatekey, and known_hosts as ssh-knownhosts');
  else if (login.isSet) login.note('works with username, password and ca.crt. Copy a bearerToken to token.');
  verify.at('mode').drop('a signature on either the commit or its tag is enough');
  if (spec.at('provider').text() !== 'generic') spec.at('provider').drop('give the App a Secret with a token or a key');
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
