import { MAX_RENDER_PARTS, type DeployEntry } from '../api/record.ts';
import { timeOf } from '../api/status.ts';
import type { ApplyContext } from '../apply/context.ts';
import { secretsShownIn } from '../apply/redact.ts';
import { coverWave } from '../apply/rollout.ts';
import { ApiError, isRefusal } from '../kube/errors.ts';
import { withDeploy } from './history.ts';
import type { Run } from './run.ts';
import type { Current } from './session.ts';
import { SecretStorage } from './storage/secret-storage.ts';
import { layoutOf, packRender } from './storage/stored-render.ts';

export function rendersOf(run: Run): SecretStorage {
  return new SecretStorage(run.homeClient, run.app.metadata, 'render');
}

/**
 * Numbers a deploy and stores its render, before any of it is applied. The record comes first, so that no crash leaves
 * a Secret that nothing knows of. A render that cannot be stored is still deployed.
 */
export async function storeRender(run: Run, context: ApplyContext, current: Current): Promise<void> {
  if (current.number === undefined) await enter(run, context, current);
  if (current.unstored === undefined) return;
  // The deploy would write the record for its first wave anyway.
  await coverWave(context, current.release.plan.waves[0] ?? []);
  await context.inventory.flush();
  try {
    await rendersOf(run).put(current.unstored);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    reportUnstored(run, current, error.message);
    if (!isRefusal(error)) return;
    const { deploys = [] } = context.inventory.steering;
    const others = deploys.map((entry) => (entry.number === current.number ? { ...entry, render: undefined } : entry));
    await keepOnly(run, context, others);
  }
  current.unstored = undefined;
}

/** Puts a deploy at the head of the record, which is left for the caller to write. */
export async function noteDeploy(
  run: Run,
  context: ApplyContext,
  begun: Omit<DeployEntry, 'number' | 'time'>,
): Promise<number> {
  const { deploys = [] } = context.inventory.steering;
  const next = withDeploy(deploys, run.session.status.latest, { ...begun, time: timeOf(new Date()) });
  await keepOnly(run, context, next);
  return next[0].number;
}

async function enter(run: Run, context: ApplyContext, current: Current): Promise<void> {
  const { release, revision, recipe, commit, skippedFiles, redaction } = current;
  // Each compression under way takes a quarter of a megabyte, and a thousand Apps can get here at once.
  await run.admit();
  const packed = await packRender({
    objects: release.rendered,
    secretTexts: secretsShownIn(release.rendered, redaction.inputTexts),
    layout: layoutOf(release.placement),
    skippedFiles,
    commit,
  });
  const parts = packed.parts.length;
  const fits = parts <= MAX_RENDER_PARTS;
  const render = fits ? { digest: packed.digest, parts: parts > 1 ? parts : undefined } : undefined;
  current.number = await noteDeploy(run, context, { revision, release: release.id, recipe, render });
  if (fits) current.unstored = packed;
  else reportUnstored(run, current, `it takes more than ${MAX_RENDER_PARTS} MB when compressed`);
}

async function keepOnly(run: Run, { inventory }: ApplyContext, deploys: DeployEntry[]): Promise<void> {
  // A rollback shares the render of the deploy that it returned to.
  const wanted = new Set(deploys.map(({ render }) => render?.digest));
  for (const { render } of inventory.steering.deploys ?? []) {
    if (render === undefined || wanted.has(render.digest)) continue;
    try {
      await rendersOf(run).remove(render);
    } catch (error) {
      // It then stays until the App goes.
      if (!(error instanceof ApiError)) throw error;
    }
  }
  inventory.noteSteering({ deploys });
}

function reportUnstored(run: Run, { revision }: Current, cause: string): void {
  run.event(
    'Warning',
    'RenderNotStored',
    `the render of ${revision} is not stored, so no rollback can return to it: ${cause}`,
  );
}
