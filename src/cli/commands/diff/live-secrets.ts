import type { App } from '../../../api/app.ts';
import { recordOf } from '../../../api/record.ts';
import { withLiveValues } from '../../../app/storage/recover.ts';
import { withPlainMasks } from '../../../app/storage/seal.ts';
import { readSealedRender, type StoredRender } from '../../../app/storage/stored-render.ts';
import type { ClusterSession } from '../../cluster/target.ts';
import { withDryRun } from './dry-run.ts';
import { readProposedApp } from './proposed-app.ts';

/** A deploy's render. If it is the deployed one, its sealed values come from the live objects that the user may read. */
export async function readRenderWithSecrets(session: ClusterSession, app: App, number: number): Promise<StoredRender> {
  let render = await readSealedRender(session.client, app, { number });
  const deploys = recordOf(app)?.deploys ?? [];
  const asked = deploys.find((deploy) => deploy.number === number);
  if (
    render.masked?.length &&
    deploys[0]?.phase === 'Deployed' &&
    deploys[0].render?.digest === asked?.render?.digest
  ) {
    const { name, namespace } = app.metadata;
    const proposed = await readProposedApp({ ...session, namespace }, name, {});
    render = await withDryRun(session, proposed, (context) => withLiveValues(render, context));
  }
  if (render.masked?.length) {
    console.error(
      'Values that went to another namespace or cluster are sealed, and show only while you can read them there.',
    );
  }
  return withPlainMasks(render);
}
