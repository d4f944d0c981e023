import { kindKeyOf, type KubeObject, type RenderedObject } from '../../api/object.ts';
import { forEachInSlices } from '../../host/concurrency.ts';
import type { FileOutput } from '../manifests/output.ts';
import { below, displayPath, type Location } from '../paths.ts';

const IN_CRDS = /^(charts\/[^/]+\/)*crds\//;

/** The files of helm's output that come from the `crds/` of the chart or of a subchart. */
export function inCrdsFolders<T extends { path: string }>(files: readonly T[], chart: Location): T[] {
  const folder = displayPath(chart);
  return files.filter(({ path }) => IN_CRDS.test(below(folder, path) ?? ''));
}

/** Knows the objects of `crds/` by kind and name, and so also after a later step has rewritten them. */
export class ChartCrds {
  private readonly names = new Set<string>();

  add(files: readonly FileOutput[]): Promise<void> {
    const packed = files.flatMap(({ objects = [] }) => objects);
    return forEachInSlices(packed, ({ json }) => this.names.add(nameOf(JSON.parse(json) as KubeObject)));
  }

  mark(objects: readonly RenderedObject[]): void {
    if (this.names.size === 0) return;
    for (const object of objects) if (this.names.has(nameOf(object.manifest))) object.isChartCrd = true;
  }
}

function nameOf(object: KubeObject): string {
  return `${kindKeyOf(object)}/${object.metadata.name}`;
}
