import type { App } from '../api/app.ts';
import { Failure } from '../api/failure.ts';
import type { KubeObject } from '../api/object.ts';
import type { Changes } from '../api/view.ts';
import { pastDeploysOf } from '../app/history.ts';
import { readSealedRender, type StoredRender } from '../app/storage/stored-render.ts';
import { compareObjects } from '../apply/diff/compare.ts';
import { hunkHeader } from '../apply/diff/hunks.ts';
import type { KubeClient } from '../kube/client.ts';

const MAX_LINES = 10_000;

/** Compares the stored render of a deploy with the render of the previous deploy. */
export async function readChanges(client: KubeClient, app: App, number: number): Promise<Changes> {
  const after = await readSealedRender(client, app, { number });
  const earlier = pastDeploysOf(app).find((entry) => entry.number !== undefined && entry.number < number);
  const before = earlier && (await readSealedRender(client, app, earlier).catch(ignoreMissingRender));
  const manifestsOf = (render?: StoredRender): KubeObject[] => render?.objects.map(({ manifest }) => manifest) ?? [];
  const secretTexts = [...(before?.secretTexts ?? []), ...after.secretTexts];
  let linesLeft = MAX_LINES;
  const objects = compareObjects(manifestsOf(before), manifestsOf(after), secretTexts).map(({ hunks, ...object }) => {
    const lines = hunks.flatMap((hunk) => [hunkHeader(hunk), ...hunk.lines]);
    const shown = lines.slice(0, Math.max(0, linesLeft));
    linesLeft -= lines.length;
    return { ...object, lines: shown };
  });
  const notes = [
    before ? `Compared with deploy ${earlier?.number}.` : 'No earlier render is stored, so all of this one is shown.',
    ...(objects.length === 0 ? ['The manifests are the same.'] : []),
    ...(linesLeft < 0 ? [`Only the first ${MAX_LINES} lines are shown. towline history prints whole renders.`] : []),
  ];
  return { objects, notes };
}

function ignoreMissingRender(error: unknown): undefined {
  if (!(error instanceof Failure)) throw error;
  return undefined;
}
