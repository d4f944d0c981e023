import { posix } from 'node:path';
import { listAt, textAt } from '../../../../api/json.ts';
import { cleanPath, KUSTOMIZATION_FILES } from '../../../../render/paths.ts';
import { documentsIn, type Repository } from './repository.ts';

/** Which files and folders each kustomization of the checkout names. */
export class Kustomizations {
  private readonly resources = new Map<string, string[]>();
  /** The files that are patches, and so hold no whole objects. */
  readonly patches = new Set<string>();
  /** For each folder, the files that hold the values of its `helmCharts`. */
  readonly values = new Map<string, string[]>();

  constructor({ texts }: Repository) {
    for (const [path, text] of texts) {
      if (!KUSTOMIZATION_FILES.includes(posix.basename(path))) continue;
      const [folder, [content]] = [cleanPath(posix.dirname(path)) ?? '', documentsIn(text)];
      const named = (...fields: string[]): string[] =>
        fields
          .flatMap((field) => listAt(content, field))
          .flatMap((entry) => (typeof entry === 'string' ? entry : (textAt(entry, 'path') ?? [])))
          .flatMap((entry) => cleanPath(posix.join(folder, entry)) ?? []);
      const files = listAt(content, 'helmCharts')
        .flatMap((chart) => [textAt(chart, 'valuesFile'), ...listAt(chart, 'additionalValuesFiles')])
        .flatMap((file) => (typeof file === 'string' ? (cleanPath(posix.join(folder, file)) ?? []) : []));
      this.values.set(folder, [path, ...files]);
      this.resources.set(folder, named('resources', 'bases', 'components'));
      for (const patch of named('patches', 'patchesStrategicMerge')) this.patches.add(patch);
    }
  }

  /** The folders of those that no other names. */
  tops(): string[] {
    const named = new Set([...this.resources.values()].flat());
    return [...this.resources.keys()].filter((folder) => !named.has(folder));
  }

  /** The folder, and all that its kustomization leads to. */
  reachedFrom(folder: string): Set<string> {
    const reached = new Set([folder]);
    for (const path of reached) for (const next of this.resources.get(path) ?? []) reached.add(next);
    return reached;
  }
}
