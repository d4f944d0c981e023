import { Failure } from '../../api/failure.ts';
import type { GitSpec } from '../../api/spec/sources.ts';
import { secretIn } from '../net/secret.ts';
import { cleanPath } from '../paths.ts';
import { hasReason, locate } from '../problem.ts';
import { digestTarget } from '../shared/remote.ts';
import { RemoteSource, type Selection } from '../shared/source.ts';
import type { Source, SourceContext } from '../source.ts';
import { NodeTree } from '../tree/node-tree.ts';
import { checkConstraints } from '../versions.ts';
import { gitAccessAsApp } from './github-app.ts';
import { type GitRef, type GitTarget, TAGS, checkRef, isCommitId, pinnedTarget, refsOf } from './refs.ts';
import { gitAccessTo, repositoryAt } from './remote.ts';
import { verifierFor } from './signature/verifier.ts';
import { Submodules } from './submodules.ts';

export function openGit(spec: GitSpec, { remotes, references, subscription, pin }: SourceContext): Source {
  const { http, limits, tasks } = remotes.services;
  const { secretRef, submodules, verification } = spec;
  const secret = secretIn(secretRef, references);
  const access = gitAccessAsApp(spec.url, secret, http) ?? gitAccessTo(spec.url, secret);
  const verify = verification && verifierFor(verification.publicKeysSecretRef.name, references, tasks);
  const root = cleanPath(spec.subPath ?? '', 'subPath');
  const source = new RemoteSource({
    root,
    selection: pin ? pinnedSelection(pinnedTarget(pin), spec) : selectionOf(spec),
    refsOf,
    remote: repositoryAt(remotes, access),
    subscription,
    describe: ({ revision }) => `commit ${revision.slice(0, 7)}`,
    async prepare(checkout, target, inUse) {
      // Verification comes first, so that an unsigned commit cannot make the agent contact other hosts.
      await verify?.(checkout, target);
      if (!submodules) return checkout.top;
      const top = await new Submodules(remotes, subscription?.periodMs, inUse).expand(checkout.top, access);
      // Loads each submodule of the deployed folder, so that a missing one fails the fetch.
      await new NodeTree(top, limits).digest(root);
      return top;
    },
  });
  return 'ssh' in access && secretRef ? withSecretInErrors(source, secretRef.name) : source;
}

/** Adds the Secret's name to errors about SSH keys. The transport is shared among Apps, so it cannot know the name. */
function withSecretInErrors(source: Source, name: string): Source {
  return {
    poll: () => source.poll(),
    close: () => source.close(),
    fetch: (signal) =>
      source.fetch(signal).catch((error: unknown) => {
        const isAboutKeys = hasReason(error, 'HostKeyRejected', 'InvalidSecret', 'AuthenticationFailed');
        throw isAboutKeys && error.details.where === undefined ? locate(error, `Secret ${name}`) : error;
      }),
  };
}

/** An App cannot set both fields, but a caller may add `ref` to fetch another commit. */
function selectionOf({ ref, refSelection }: GitSpec): Selection<GitRef, GitTarget> {
  if (ref === undefined && refSelection) {
    checkConstraints(refSelection.semver, 'refSelection');
    return { ref: refSelection.semver };
  }
  if (ref === undefined) return { ref: 'HEAD' };
  checkRef(ref);
  return isCommitId(ref) ? { pinned: digestTarget(ref.toLowerCase()) } : { ref };
}

/** A signature may be on the tag that led to the commit. If that tag has moved or is gone, only the commit's own counts. */
function pinnedSelection(pinned: GitTarget, { verification }: GitSpec): Selection<GitRef, GitTarget> {
  if (!verification || !pinned.name?.startsWith(TAGS)) return { pinned };
  return {
    ref: pinned.name,
    settle(tag) {
      if (!(tag instanceof Failure)) return tag.revision === pinned.revision ? tag : pinned;
      if (tag.details.reason === 'RefNotFound') return pinned;
      throw tag;
    },
  };
}
