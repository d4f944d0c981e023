import { Failure } from '../../../../api/failure.ts';
import { askGit, isRemoteOf, type Checkout as WorkingTree } from '../../../local/checkout.ts';
import { withLocalRenderer } from '../../../local/renderer.ts';
import type { Checkout } from '../tool.ts';
import { objectsBelow } from './files.ts';
import { givenReferences, Renders } from './renders.ts';

const SILENCE_MS = 10_000;

export interface OpenCheckout {
  checkout: Checkout;
  renders: Renders;
  /** Why some files could not be searched for objects. */
  problems: string[];
}

/** Gives the tools' readers a working tree, for the length of `work`. */
export async function withCheckout<T>(local: WorkingTree, work: (opened: OpenCheckout) => Promise<T>): Promise<T> {
  const { tree: files, folder, remotes, branch } = local;
  const { found, problems } = await objectsBelow(files, folder);
  const head = await headOf(local);
  const limits = { silenceMs: SILENCE_MS };
  const cause = 'the list of clusters is only in the cluster';
  const clusterSecrets = async (): Promise<Failure> =>
    new Failure({ stage: 'spec', reason: 'ReferenceNotFound', cause });
  return withLocalRenderer({ references: givenReferences([]), secretTexts: [], clusterSecrets, limits }, (renderer) => {
    const renders = new Renders(renderer, local, head);
    const checkout: Checkout = {
      files,
      folder,
      found,
      remotes,
      branch,
      isOwn: (url) => isRemoteOf(local, url),
      standIns: renders.standIns,
      open: (source) => renders.open(source),
      async render(app, given) {
        const attempt = await renders.attempt(app, given);
        if (attempt.state !== 'rendered') return { state: attempt.state, why: attempt.why };
        return { state: 'rendered', objects: attempt.objects.map(({ manifest }) => structuredClone(manifest)) };
      },
    };
    return work({ checkout, renders, problems });
  });
}

async function headOf({ top, refs }: WorkingTree): Promise<string[]> {
  const commit = refs.length > 0 ? await askGit(top, 'rev-parse', '--verify', '--quiet', 'HEAD') : undefined;
  if (commit === undefined) return [];
  return [commit, ...((await askGit(top, 'tag', '--points-at', commit))?.match(/.+/g) ?? [])];
}
