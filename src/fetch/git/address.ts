import { posix } from 'node:path';
import { accessForLink, accessTo, identityOf, parseHttpUrl, type SourceSecret } from '../net/access.ts';
import { problem } from '../problem.ts';
import type { RemotePool, SharedRemote } from '../shared/pool.ts';
import type { GitRef, GitTarget } from './refs.ts';
import { type GitAccess, GitRemote } from './remote.ts';
import { addressOf, parseSshUrl, sshAccessTo } from './ssh/access.ts';

export function gitAccessTo(url: string, secret: SourceSecret | undefined): GitAccess {
  const address = parseSshUrl(url);
  return address ? sshAccessTo(address, secret) : accessTo(parseHttpUrl(url), secret, 'x-access-token');
}

/** A submodule gets its parent's credentials only with the same protocol, host and port. */
export function submoduleAccess(parent: GitAccess, url: string): GitAccess {
  const ssh = 'ssh' in parent ? parent.ssh : undefined;
  const isRelative = /^\.\.?\//.test(url);
  const address =
    isRelative && ssh
      ? addressOf(parent.url.hostname, ssh.port, ssh.user, posix.join(ssh.path, url))
      : parseSshUrl(url);
  if (!address) {
    return accessForLink(parent, isRelative ? new URL(url, parent.url.href.replace(/\/*$/, '/')) : parseHttpUrl(url));
  }
  if (ssh && address.url.host === parent.url.host) {
    return { ...parent, url: address.url, ssh: { ...ssh, path: address.path, user: address.user ?? ssh.user } };
  }
  const hint = 'Give it a relative or https:// URL in .gitmodules, or add it to spec.fetch with a Secret of its own.';
  throw problem('AuthenticationFailed', `${address.url.href} needs an SSH key, and none was given for its host`, hint);
}

export function repositoryAt(remotes: RemotePool, access: GitAccess): SharedRemote<GitRef, GitTarget> {
  const identity = 'ssh' in access ? [access.url.host, access.ssh] : identityOf(access);
  return remotes.get('git', identity, (context) => new GitRemote(access, context));
}
