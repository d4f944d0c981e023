import type { ImageSpec, RegistrySpec } from '../../api/spec/sources.ts';
import { policyOf } from '../cosign/policy.ts';
import { verifierFor } from '../cosign/verifier.ts';
import { secretIn } from '../net/secret.ts';
import { cleanPath } from '../paths.ts';
import { invalid, problem } from '../problem.ts';
import { digestTarget, type Target } from '../shared/remote.ts';
import { RemoteSource, type RemoteSourceOptions } from '../shared/source.ts';
import type { Source, SourceContext } from '../source.ts';
import { checkConstraints } from '../versions.ts';
import { registryAccess } from './access.ts';
import { DIGEST, parseImageReference } from './reference.ts';
import { sharedImageRemote, type TagRef } from './remote.ts';

export function openImage(spec: ImageSpec, context: SourceContext): Source {
  const { tagSelection } = spec;
  const secret = secretIn(spec.secretRef, context.references);
  const { url, tag, digest } = parseImageReference(spec.url, secret?.ca() !== undefined);
  if (tagSelection && (tag ?? digest) !== undefined) {
    throw invalid('InvalidUrl', 'the image has both a tagSelection and a tag or digest', 'Remove one.', 'url');
  }
  if (tagSelection) checkConstraints(tagSelection.semver, 'tagSelection');
  return openInRegistry(url, spec, context, {
    root: cleanPath(spec.subPath ?? '', 'subPath'),
    selection: digest ? { pinned: digestTarget(digest) } : { ref: tagSelection?.semver ?? tag ?? 'latest' },
    describe: () => 'the image',
  });
}

/** An image or a chart in the repository `url` of an OCI registry. */
export function openInRegistry(
  url: URL,
  spec: RegistrySpec,
  context: SourceContext,
  options: Omit<RemoteSourceOptions<TagRef, Target>, 'remote' | 'subscription' | 'verify'>,
): Source {
  const { remotes, subscription, pin } = context;
  const access = registryAccess(url, spec, context);
  const policy = spec.verification && policyOf(spec.verification, context.references);
  const remote = sharedImageRemote(access, remotes);
  const verify = policy && verifierFor(policy, access, remote.services, subscription);
  const selection = pin ? { pinned: targetOf(pin.revision) } : options.selection;
  return new RemoteSource({ ...options, selection, remote, subscription, verify });
}

/** `revision` is `TAG@DIGEST`, or the digest alone. */
function targetOf(revision: string): Target {
  const id = revision.slice(revision.indexOf('@') + 1);
  if (DIGEST.test(id)) return { id, revision };
  throw problem('VersionNotFound', 'the verified revision has no digest', 'Check the earlier stage.');
}
