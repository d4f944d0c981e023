import type { GitSpec } from '../../api/spec/sources.ts';
import { secretIn } from '../net/secret.ts';
import { cleanPath } from '../paths.ts';
import { hasReason, locate } from '../problem.ts';
import type { Origins } from '../shared/origins.ts';
import { type Choice, RemoteSource } from '../shared/source.ts';
import type { OpenSource, Source } from '../source.ts';
import { NodeTree } from '../tree/node-tree.ts';
import { checkConstraints } from '../versions.ts';
import { gitAccessTo, repositoryAt } from './address.ts';
import { type GitTarget, type GitWish, checkRef, commitTarget, isCommitId } from './refs.ts';
import { Verifier, trustedKeysIn } from './signature/verifier.ts';
import { Submodules } from './submodules.ts';

export function gitSources(origins: Origins): OpenSource<GitSpec> {
  const { limits, tasks } = origins.services;
  const verifier = new Verifier(tasks);
  return (spec, references, following) => {
    const { secretRef, submodules, verification } = spec;
    const access = gitAccessTo(spec.url, secretIn(secretRef, references));
    const keys = verification && trustedKeysIn(verification.publicKeysSecretRef.name, references);
    const root = cleanPath(spec.subPath ?? '', 'subPath');
    const source = new RemoteSource({
      root,
      choice: choiceOf(spec),
      origin: repositoryAt(origins, access),
      following,
      describe: ({ revision }) => `commit ${revision.slice(0, 7)}`,
      async prepare(checkout, target, held) {
        // First, so that an unsigned commit cannot send the agent to other hosts.
        if (keys) await verifier.verify(checkout, target, keys);
        if (!submodules) return checkout.top;
        const top = await new Submodules(origins, following?.periodMs, held).within(checkout.top, access);
        // Looks into each submodule of the deployed folder, so that one which is missing fails the fetch.
        await new NodeTree(top, limits).digest(root);
        return top;
      },
    });
    return 'ssh' in access && secretRef ? namingSecret(source, secretRef.name) : source;
  };
}

/** A connection is shared by all Apps with the same keys, so it does not know what each calls its Secret. */
function namingSecret(source: Source, name: string): Source {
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

/** An App cannot set both, but a caller may add `ref` to look at another commit. */
function choiceOf({ ref, refSelection }: GitSpec): Choice<GitWish, GitTarget> {
  if (ref === undefined && refSelection) {
    checkConstraints(refSelection.semver, 'refSelection');
    return { wish: refSelection.semver };
  }
  if (ref === undefined) return { wish: 'HEAD' };
  checkRef(ref);
  return isCommitId(ref) ? { pinned: commitTarget(ref) } : { wish: ref };
}
