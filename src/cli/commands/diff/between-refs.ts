import { Failure } from '../../../api/failure.ts';
import type { AppSpec } from '../../../api/spec/app.ts';
import { applyOptionsOf } from '../../../api/spec/deploy.ts';
import { changesBetweenRenders, type PlannedChange } from '../../../apply/diff/report.ts';
import { exceedsLimit } from '../../../apply/removal/limit.ts';
import { isApp } from '../../../client/kinds.ts';
import { describeVarying } from '../../../render/differences.ts';
import { refuseBrokenManifests } from '../../../render/manifests/reading.ts';
import type { Rendered } from '../../../render/request.ts';
import { appFromFiles, appFromFolder, offlineRequest } from '../../local/app.ts';
import { describeGiven, type LocalAnswer } from '../../local/generators.ts';
import { overridesOf } from '../../local/input.ts';
import { withLocalRenderer } from '../../local/renderer.ts';
import type { DiffFlags, Operands } from './flags.ts';
import { generatedChangeOf, sameEntryIn, type Comparison } from './generated.ts';
import { describePromotion } from './promotion.ts';
import { withSourcesAt } from './sources.ts';

type Side = Rendered & { generated: LocalAnswer[] };

/** Compares the renders of two refs, without a cluster. */
export async function compare({ dir }: Operands, flags: DiffFlags): Promise<Comparison> {
  const { filename, from, to } = flags;
  const overrides = await overridesOf(flags);
  const app = await (filename ? appFromFiles(filename, flags) : appFromFolder(dir ?? '.'));
  const request = { ...offlineRequest(app, flags), overrides };
  return withLocalRenderer(app, async (renderer) => {
    const absences: string[] = [];
    const renderAt = async (ref: string | undefined): Promise<Side> => {
      let isFetched = false;
      try {
        return await withSourcesAt(app.spec.fetch, { dir, ref }, renderer.downloader, async (sources) => {
          isFetched = true;
          const generated = await renderer.generate({ ...request, sources });
          return { ...(await renderer.render({ ...request, sources, generated })), generated };
        });
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        // One side may lack the folder, if the change adds or removes it. That side then has no objects.
        const isAbsent = !isFetched && error.details.reason === 'PathNotFound';
        if (!isAbsent || absences.length > 0) throw new Error(`${ref ? `at ${ref}: ` : ''}${error.message}`);
        const meaning = ref === from ? 'are new' : 'are removed. An App that deploys it would fail, and prune nothing';
        absences.push(`${error.details.cause}, so all objects ${meaning}`);
        return { objects: [], skippedFiles: [], varying: [], generated: [] };
      }
    };
    const [before, after] = [await renderAt(from), await renderAt(to)];
    refuseBrokenManifests(before.reading, after.reading);
    const lookedUp = after.generated.filter(({ isGiven }) => !isGiven);
    const given = after.generated.filter(({ isGiven }) => isGiven);
    const changes = changesBetweenRenders(before.objects, after.objects);
    // A folder alone does not tell the pruneLimit of the App that deploys it.
    const limit = filename && absences.length === 0 ? describePruneLimit(changes, app.spec) : undefined;
    return {
      title: `${request.app.metadata.name} from ${from} to ${to ?? dir ?? "the App's ref"}`,
      changes,
      generated: lookedUp.map((now) =>
        generatedChangeOf(now, sameEntryIn(before.generated, now) ?? { ...now, items: [] }),
      ),
      notes: [
        ...absences,
        ...given.map(describeGiven),
        describeVarying(after) ?? [],
        limit ?? [],
        describePromotion({ spec: app.spec, stored: undefined }, true) ?? [],
      ].flat(),
      secretTexts: [...renderer.secretTexts],
    };
  });
}

/** Only the cluster can tell a renamed child from a removed one. */
function describePruneLimit(changes: readonly PlannedChange[], spec: AppSpec): string | undefined {
  const { prune, pruneLimit } = applyOptionsOf(spec);
  const children = changes.filter(({ action, object }) => action !== 'create' && isApp(object));
  const removed = children.filter(({ action }) => action === 'remove').length;
  if (!prune || !exceedsLimit(removed, children.length, pruneLimit)) return undefined;
  return `${removed} of ${children.length} child Apps are removed, which is over pruneLimit. That waits for towline approve, unless they are only renamed`;
}
