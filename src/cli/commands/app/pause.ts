import type { App } from '../../../api/app.ts';
import { readableRecordOf } from '../../../api/record.ts';
import { isAnswered, requestOf } from '../../../api/requests.ts';
import { definitionEffects } from '../../../client/actions/effects.ts';
import { pause } from '../../../client/actions/pause.ts';
import { resume, stopsOf } from '../../../client/actions/resume.ts';
import { send } from '../../../client/actions/send.ts';
import { suggestFor } from '../../../host/suggest.ts';
import type { KubeClient } from '../../../kube/client.ts';
import { APPS } from '../../../kube/resources.ts';
import { printApp } from '../../cluster/request.ts';
import { appOf, findApp, withCluster } from '../../cluster/target.ts';
import { assertOneChoice, steerMany, type SelectFlags, type AppResult } from './many.ts';

type Change = (client: KubeClient, app: App) => Promise<AppResult>;

export function runPause(reference: string | undefined, flags: SelectFlags): Promise<void> {
  return runChange(pauseApp, reference, flags);
}

export function runResume(reference: string | undefined, flags: SelectFlags): Promise<void> {
  return runChange(reference === undefined ? resumeSelected : resumeNamed, reference, flags);
}

async function runChange(change: Change, reference: string | undefined, flags: SelectFlags): Promise<void> {
  assertOneChoice(reference, flags);
  await withCluster(flags, async (cluster) => {
    if (reference === undefined) {
      return steerMany(cluster, flags, (target, limit) =>
        limit(async () => change(cluster.client, await appOf(cluster, target))),
      );
    }
    const { object, message } = await change(cluster.client, await findApp(cluster, reference));
    printApp(object, message, flags.output);
  });
}

async function pauseApp(client: KubeClient, app: App): Promise<AppResult> {
  if (app.spec.paused) return succeeded(app, 'already paused');
  const paused = await send(client, app, pause.plan(app, {}));
  assertLasts(app, ['paused']);
  return succeeded(paused, 'paused');
}

async function resumeNamed(client: KubeClient, app: App): Promise<AppResult> {
  const resumed = await send(client, app, resume.plan(app, {}));
  assertLasts(app, stopsOf(app));
  return succeeded(resumed, 'resumed');
}

/** Leaves a hold alone: whoever resumes many Apps may not know that one was rolled back from a bad revision. */
async function resumeSelected(client: KubeClient, listed: App): Promise<AppResult> {
  // Among many Apps the list may be a minute old, and a hold may have begun since.
  const app = stopsOf(listed).length > 0 ? await client.get<App>(APPS, listed.metadata) : listed;
  if (app === undefined) throw new Error('the App was deleted');
  const stops = stopsOf(app);
  assertLasts(app, stops);
  if (!isHeld(app)) return stops.length > 0 ? resumeNamed(client, app) : succeeded(app, 'not paused');
  const spec = Object.fromEntries(stops.map((field) => [field, null]));
  const [object, state] =
    stops.length > 0 ? [await send(client, app, { change: () => ({ spec }) }), 'resumed'] : [app, 'not paused'];
  const message = `${state}, but it is held after a rollback. To end that: ${suggestFor(app, 'resume')}`;
  return { object, result: 'Blocked', message };
}

/** A rollback that the agent has not seen yet counts too. */
function isHeld(app: App): boolean {
  const [record, request] = [readableRecordOf(app), requestOf(app, 'rollback')];
  if (record === undefined) return false;
  return record.hold !== undefined || (request !== undefined && !isAnswered(record, 'rollback', request));
}

function assertLasts(app: App, fields: readonly string[]): void {
  const [undone] = definitionEffects(app, fields);
  if (undone !== undefined) throw new Error(undone);
}

function succeeded(object: App, message: string): AppResult {
  return { object, result: 'Succeeded', message };
}
