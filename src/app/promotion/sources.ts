import type { FetchedSource } from '../../api/files.ts';
import type { Generated } from '../../api/generated.ts';
import { digestOf } from '../../api/json.ts';
import { repositoryOf } from '../../api/repository-url.ts';
import type { AppSpec } from '../../api/spec/app.ts';
import type { SourceRevision } from '../../api/verdict.ts';

/** The revisions that a later stage of a promotion can deploy. */
export function sourceRevisionsOf(
  spec: AppSpec,
  sources: readonly FetchedSource[],
  generated: readonly Generated[] = [],
): SourceRevision[] {
  const fetched = spec.fetch.map(({ git, image, helmChart }, index) => ({
    url: (git ?? image ?? helmChart?.repository)?.url,
    revision: sources[index]?.revision ?? '',
  }));
  const images = generated.flatMap(({ image }) => (image ? { url: image.repository, revision: image.revision } : []));
  return [...fetched, ...images].flatMap(({ url, revision }) =>
    url === undefined ? [] : { source: digestOf(repositoryOf(url)).slice(0, 12), revision, seen: Date.now() },
  );
}
