import type { App } from '../api/app.ts';
import { recordOf } from '../api/record.ts';
import { readPendingRender, readSealedRender } from '../app/storage/stored-render.ts';
import type { Report } from '../apply/diff/report.ts';
import type { KubeClient } from '../kube/client.ts';
import { compareRenders } from './changes.ts';

/**
 * Compares the stored render of the release `id`, which waits for approval, with the current deploy's. Secrets are
 * masked. Throws a Failure that says why, if one of the two cannot be read.
 */
export async function comparePending(client: KubeClient, app: App, id: string): Promise<Report> {
  const [current] = recordOf(app)?.deploys ?? [];
  const after = await readPendingRender(client, app, id);
  const before = current && (await readSealedRender(client, app, current));
  const unfinished = current?.phase === 'Deployed' ? '' : ', which has not succeeded';
  return compareRenders(before, after, {
    title: `${app.metadata.name} ${current ? `from deploy ${current.number} to` : 'at'} the change that waits`,
    notes: [
      current ? `Compared with deploy ${current.number}${unfinished}.` : 'This is the first deploy.',
      ...(after.varying?.length ? ['Values that differ at each render, such as random ones, may be made anew.'] : []),
    ],
  });
}
