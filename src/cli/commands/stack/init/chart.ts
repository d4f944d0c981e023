import { stat } from 'node:fs/promises';
import { isMap, listAt, textAt, type JsonMap } from '../../../../api/json.ts';
import { unpackChart, type ChartFiles } from '../../../../render/helm/archive.ts';
import { MAX_INPUT_BYTES } from '../../../../render/limits.ts';
import { CHART_FILE, joinPath } from '../../../../render/paths.ts';
import { mergeLayers } from '../../../../render/values/merge.ts';
import { Workspace } from '../../../../render/workspace.ts';
import { cannotRead, readInput } from '../../../local/input.ts';
import { folderSource } from '../../../local/sources.ts';
import { schemaOfChart } from './chart-schema.ts';

export interface Chart {
  name: string;
  files: ChartFiles;
  schema: JsonMap;
}

/** `path` is a chart's folder or its package. */
export async function readChart(path: string): Promise<Chart> {
  const files = await filesOf(path);
  if (!files.has(CHART_FILE)) throw new Error(`${path} is not a chart: it has no ${CHART_FILE}`);
  const mapIn = (name: string): JsonMap => {
    const bytes = files.get(name);
    return bytes === undefined ? {} : mergeLayers([{ file: { path: joinPath(path, name), bytes } }], true);
  };
  const description = mapIn(CHART_FILE);
  const subcharts = listAt(description, 'dependencies')
    .filter(isMap)
    .flatMap((dependency) => textAt(dependency, 'alias') ?? textAt(dependency, 'name') ?? []);
  const schema = schemaOfChart(mapIn('values.yaml'), mapIn('values.schema.json'), subcharts);
  return { name: textAt(description, 'name') ?? '', files, schema };
}

async function filesOf(path: string): Promise<ChartFiles> {
  if ((await stat(path).catch((error: unknown) => cannotRead(path, error))).isFile()) {
    return unpackChart((await readInput(path)).bytes, path, { bytes: MAX_INPUT_BYTES });
  }
  const source = await folderSource(path);
  const workspace = await Workspace.open([source], new AbortController().signal);
  return workspace.readFolder({ source, path: source.root });
}
