import type { ImageSpec } from '../../api/spec/sources.ts';
import { accessAs, identityOf } from '../net/access.ts';
import { type SourceSecret, secretIn } from '../net/secret.ts';
import { cleanPath } from '../paths.ts';
import { invalid } from '../problem.ts';
import type { RemotePool, SharedRemote } from '../shared/pool.ts';
import { digestTarget, type Target } from '../shared/remote.ts';
import { RemoteSource } from '../shared/source.ts';
import type { Source, SourceContext } from '../source.ts';
import { checkConstraints } from '../versions.ts';
import { registryLogin } from './docker-config.ts';
import { parseImageReference } from './reference.ts';
import { ImageRemote, type TagRef } from './remote.ts';

export function openImage(spec: ImageSpec, { remotes, references, subscription }: SourceContext): Source {
  const { tagSelection } = spec;
  const secret = secretIn(spec.secretRef, references);
  const { url, tag, digest } = parseImageReference(spec.url, secret?.ca() !== undefined);
  if (tagSelection && (tag ?? digest) !== undefined) {
    throw invalid('InvalidUrl', 'the image has both a tagSelection and a tag or digest', 'Remove one.', 'url');
  }
  if (tagSelection) checkConstraints(tagSelection.semver, 'tagSelection');
  return new RemoteSource({
    root: cleanPath(spec.subPath ?? '', 'subPath'),
    selection: digest ? { pinned: digestTarget(digest) } : { ref: tagSelection?.semver ?? tag ?? 'latest' },
    remote: imageRemote(remotes, url, secret),
    subscription,
    describe: () => 'the image',
  });
}

export function imageRemote(remotes: RemotePool, url: URL, secret?: SourceSecret): SharedRemote<TagRef, Target> {
  const access = accessAs(url, secret && registryLogin(secret, url), secret?.ca());
  return remotes.get('oci', identityOf(access), (context) => new ImageRemote(access, context));
}
