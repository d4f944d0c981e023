// The files that a `files` generator reads may lie in the App's own subPath. There they are values, and no manifests.
import { posix } from 'node:path';
import { below, CHART_FILE, joinPath, KUSTOMIZATION_FILES } from '../paths.ts';
import type { Rendered, RenderRequest } from '../request.ts';

/** These decide how the files beside them are read, so the steps must see them. */
const ENGINE_FILES = [CHART_FILE, ...KUSTOMIZATION_FILES];

/** Their paths as the steps see them, in each source that comes from the generators' repository. */
export function generatorFilesOf({ app, sources, generated = [] }: RenderRequest): Set<string> {
  const paths = generated
    .flatMap(({ kind, items }) => (kind === 'files' ? items : []))
    .filter((path) => !ENGINE_FILES.includes(posix.basename(path)));
  const first = app.spec.fetch.find(({ git }) => git)?.git;
  const ofRepository = sources.filter((_, index) => {
    const { url, ref } = app.spec.fetch[index]?.git ?? {};
    return url === first?.url && ref === first?.ref;
  });
  return new Set(
    ofRepository.flatMap(({ root, mount }) =>
      paths.flatMap((path) => below(root, path) ?? []).map((inner) => joinPath(mount, inner)),
    ),
  );
}

/** Notes those that gave no objects, so that a glob which catches a deployed manifest fails and prunes nothing. */
export function withGeneratorFiles(rendered: Rendered, paths: ReadonlySet<string>): Rendered {
  const { reading } = rendered;
  if (reading === undefined || paths.size === 0) return rendered;
  const manifests = new Set(reading.manifests);
  const unread = [...paths].filter((path) => !manifests.has(path)).map((path) => ({ path, isFile: true }));
  return { ...rendered, reading: { ...reading, unrecognised: [...reading.unrecognised, ...unread] } };
}
