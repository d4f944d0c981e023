import type { HttpSpec } from '../../api/spec/sources.ts';
import { accessTo, parseHttpUrl } from '../net/access.ts';
import { secretIn } from '../net/secret.ts';
import { cleanPath } from '../paths.ts';
import type { RemotePool } from '../shared/pool.ts';
import { RemoteSource } from '../shared/source.ts';
import type { OpenSource } from '../source.ts';
import { HttpRemote } from './remote.ts';

export function httpSources(remotes: RemotePool): OpenSource<HttpSpec> {
  return ({ url: text, sha256, subPath = '', secretRef }, references, subscription) => {
    const url = parseHttpUrl(text, { query: true });
    const access = accessTo(url, secretIn(secretRef, references));
    const identity = [access.url.href, url.search, access.authorization, access.ca];
    const digest = sha256 === undefined ? undefined : `sha256:${sha256.toLowerCase()}`;
    return new RemoteSource({
      root: cleanPath(subPath, 'subPath'),
      selection: digest ? { pinned: { id: digest, revision: digest } } : { ref: 'latest' as const },
      remote: remotes.get('http', identity, (context) => new HttpRemote(url, access, context)),
      subscription,
      describe: () => 'the download',
    });
  };
}
