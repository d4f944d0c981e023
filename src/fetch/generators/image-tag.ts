import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../../api/failure.ts';
import type { Answer } from '../../api/generated.ts';
import type { GeneratorSpec } from '../../api/spec/generators.ts';
import { registryAccess } from '../image/access.ts';
import { parseImageReference, repositoryOf } from '../image/reference.ts';
import { sharedImageRemote, tagFor, type TagSelection } from '../image/remote.ts';
import { secretIn } from '../net/secret.ts';
import { invalid } from '../problem.ts';
import type { SourceContext } from '../source.ts';
import { checkConstraints } from '../versions.ts';
import type { Generator } from './generator.ts';

type ImageTagSpec = GeneratorSpec<'imageTag'>;

/** Shares the poll of all Apps and image sources with the same repository and login. It downloads no layer. */
export function openImageTag(spec: ImageTagSpec, context: SourceContext): Generator {
  const secret = secretIn(spec.secretRef, context.references);
  const { url, tag, digest } = parseImageReference(spec.url, secret?.ca() !== undefined);
  if ((tag ?? digest) !== undefined) {
    const hint = 'Remove it. To follow one tag, name it in the pattern, as in ^latest$.';
    throw invalid('InvalidUrl', 'the image has a tag or digest', hint, 'url');
  }
  const selection = selectionOf(spec);
  if (!('pattern' in selection)) checkConstraints(selection, 'semver');
  const repository = repositoryOf(url);
  if (context.pin) {
    const pinned = answerOf(selection, { repository, revision: context.pin.revision });
    return { answer: async () => pinned };
  }

  const remote = sharedImageRemote(registryAccess(url, spec, context), context.remotes);
  const user = { targetId: undefined };
  remote.acquire(user);
  const watch = remote.poller.watch(selection, context.subscription);
  let last: Answer | undefined;
  return {
    async answer({ signal }) {
      const { revision, seen } = await remote.poller.resolve(watch, signal);
      const image = { repository, revision, seen };
      if (!last || !isDeepStrictEqual(last.image, image)) last = answerOf(selection, image);
      return last;
    },
    poll: () => remote.poller.pollNow(),
    close() {
      remote.poller.unwatch(watch);
      remote.release(user);
    },
  };
}

/** Whether the entry would choose this tag, if the repository had no other. */
export async function fitsImageTag(spec: ImageTagSpec, tag: string): Promise<boolean> {
  return !((await tagFor(selectionOf(spec), [tag], '')) instanceof Failure);
}

function selectionOf({ pattern, semver = {} }: ImageTagSpec): TagSelection {
  if (pattern !== undefined) return { pattern };
  return typeof semver === 'string' ? { constraints: semver } : semver;
}

function answerOf(selection: TagSelection, image: NonNullable<Answer['image']>): Answer {
  const { repository, revision } = image;
  const [tag, digest] = revision.split('@');
  const query = `${repository} ${'pattern' in selection ? selection.pattern : selection.constraints || '*'}`;
  return { value: { tag, digest }, query, items: [revision], image };
}
