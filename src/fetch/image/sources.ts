import type { ImageSpec } from '../../api/spec/sources.ts';
import { accessAs, identityOf } from '../net/access.ts';
import { type SourceSecret, secretIn } from '../net/secret.ts';
import { cleanPath } from '../paths.ts';
import { invalid } from '../problem.ts';
import type { RemotePool, SharedRemote } from '../shared/pool.ts';
import type { Target } from '../shared/remote.ts';
import { RemoteSource } from '../shared/source.ts';
import type { OpenSource } from '../source.ts';
import { checkConstraints } from '../versions.ts';
import { registryLogin } from './docker-config.ts';
import { parseImageReference } from './reference.ts';
import { ImageRemote, type TagRef } from './remote.ts';

export function imageSources(remotes: RemotePool): OpenSource<ImageSpec> {
  return ({ url: text, tagSelection, subPath = '', secretRef }, references, subscription) => {
    const secret = secretIn(secretRef, references);
    const { url, tag, digest } = parseImageReference(text, secret?.ca() !== undefined);
    if (tagSelection && (tag ?? digest) !== undefined) {
      throw invalid('InvalidUrl', 'the image has both a tagSelection and a tag or digest', 'Remove one.', 'url');
    }
    if (tagSelection) checkConstraints(tagSelection.semver, 'tagSelection');
    return new RemoteSource({
      root: cleanPath(subPath, 'subPath'),
      selection: digest
        ? { pinned: { id: digest, revision: digest } }
        : { ref: tagSelection?.semver ?? tag ?? 'latest' },
      remote: imageRemote(remotes, url, secret),
      subscription,
      describe: () => 'the image',
    });
  };
}

export function imageRemote(
  remotes: RemotePool,
  url: URL,
  secret: SourceSecret | undefined,
): SharedRemote<TagRef, Target> {
  const access = accessAs(url, secret && registryLogin(secret, url), secret?.ca());
  return remotes.get('oci', identityOf(access), (context) => new ImageRemote(access, context));
}
