import type { App } from '../api/app.ts';
import { Failure } from '../api/failure.ts';
import { canonicalJson, valueAt } from '../api/json.ts';
import { recordOf } from '../api/record.ts';
import type { ChangedObject, Changes } from '../api/view.ts';
import { readSealedRender, type StoredRender } from '../app/storage/stored-render.ts';
import { hunkHeader } from '../apply/diff/hunks.ts';
import { changesBetweenRenders, reportOf, type Action, type Report } from '../apply/diff/report.ts';
import type { KubeClient } from '../kube/client.ts';

const MAX_LINES = 10_000;
const CHANGES: Partial<Record<Action, ChangedObject['change']>> = {
  create: 'added',
  remove: 'removed',
  prune: 'removed',
};

interface Baseline {
  number?: number;
  render?: StoredRender;
  notes: string[];
}

/** Compares the stored render of deploy `to` with that of `from`, or else of the deploy before it. Secrets are masked. */
export async function compareDeploys(
  client: KubeClient,
  app: App,
  to: number,
  from?: number,
): Promise<Report & { from?: number; to: number }> {
  const after = await readSealedRender(client, app, { number: to });
  const { number, render, notes }: Baseline =
    from === undefined
      ? await baselineOf(client, app, to)
      : { number: from, render: await readSealedRender(client, app, { number: from }), notes: [] };
  const title = `${app.metadata.name} ${render ? `from deploy ${number} to` : 'at'} deploy ${to}`;
  return { ...compareRenders(render, after, { title, notes }), from: number, to };
}

/** Compares two renders from `readSealedRender`. The secrets of either are masked in both. */
export function compareRenders(
  before: StoredRender | undefined,
  after: StoredRender,
  { title = '', notes = [] }: Partial<Pick<Report, 'title' | 'notes'>> = {},
): Report {
  const changes = changesBetweenRenders(before?.objects ?? [], after.objects);
  const secretTexts = [...(before?.secretTexts ?? []), ...after.secretTexts];
  return reportOf({ title, notes: [...notes, ...settingNotes(before ?? after, after)], changes, secretTexts });
}

/** A setting such as `intoNs` changes what is deployed, and shows in no manifest. */
function settingNotes(before: StoredRender, after: StoredRender): string[] {
  return Object.keys({ ...before.layout, ...after.layout }).flatMap((name) => {
    const [old, fresh] = [before, after].map(({ layout }) => canonicalJson(valueAt(layout, name) ?? null));
    return old === fresh ? [] : `The setting ${name} changes from ${old} to ${fresh}, which the manifests do not show.`;
  });
}

/** `compareDeploys`, for the page. */
export async function readChanges(client: KubeClient, app: App, to: number, from?: number): Promise<Changes> {
  const report = await compareDeploys(client, app, to, from);
  const baseline = report.from === undefined ? [] : [`Compared with deploy ${report.from}.`];
  return changesOf({ ...report, notes: [...report.notes, ...baseline] });
}

/** The objects of a diff whose lines differ, with as many of those as a page can show. */
export function changesOf(report: Report): Changes {
  let linesLeft = MAX_LINES;
  const differing = report.objects.filter(({ hunks }) => hunks.length > 0);
  const objects = differing.map(({ apiVersion, kind, namespace, name, action, hunks }): ChangedObject => {
    const lines = hunks.flatMap((hunk) => [hunkHeader(hunk), ...hunk.lines]);
    const shown = lines.slice(0, Math.max(0, linesLeft));
    linesLeft -= lines.length;
    return { apiVersion, kind, namespace, name, change: CHANGES[action] ?? 'changed', lines: shown };
  });
  const notes = [
    ...report.notes,
    ...(objects.length === 0 ? ['The manifests are the same.'] : []),
    ...(linesLeft < 0 ? [`Only the first ${MAX_LINES} lines are shown. The command line prints all of them.`] : []),
  ];
  return { objects, notes };
}

/** The newest render before deploy `to` that is still stored. Deploys are numbered with no gaps. */
async function baselineOf(client: KubeClient, app: App, to: number): Promise<Baseline> {
  if (to === 1) return { notes: ['This is the first deploy.'] };
  const lost = `The render of deploy ${to - 1} is no longer stored`;
  for (const { number } of (recordOf(app)?.deploys ?? []).filter((deploy) => deploy.number < to)) {
    const render = await readSealedRender(client, app, { number }).catch(ignoreMissingRender);
    if (render !== undefined) return { number, render, notes: number === to - 1 ? [] : [`${lost}.`] };
  }
  return { notes: [`${lost}, so what deploy ${to} changed is unknown. All of its objects are shown as new.`] };
}

function ignoreMissingRender(error: unknown): undefined {
  if (!(error instanceof Failure && error.details.reason === 'RenderUnavailable')) throw error;
  return undefined;
}
