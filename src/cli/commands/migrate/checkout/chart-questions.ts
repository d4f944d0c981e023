import type { FetchedSource } from '../../../../api/files.ts';
import { CHART_FILE, cleanPath, joinPath } from '../../../../render/paths.ts';

const LOOKUP = /\blookup\s+"([\w./-]+)"\s+"(\w+)"\s+(?:"([\w-]*)")?/g;
const API_VERSION = /"([a-z][a-z0-9.-]{0,252}\/v\d\w{0,16}(?:\/\w{1,63})?)"/g;

export interface Lookup {
  apiVersion: string;
  kind: string;
  /** Undefined if the template computes it, and empty for all namespaces. */
  namespace: string | undefined;
}

/** What a chart's templates may ask of the cluster, which a render without one cannot show. */
export interface ChartQuestions {
  lookups: Lookup[];
  /** The API versions that it may test for. */
  apiVersions: string[];
}

/** `paths` are the folders that steps name. One may start with the source's mount. */
export async function questionsOfChartsIn(
  { tree, root }: FetchedSource,
  paths: readonly string[],
): Promise<ChartQuestions[]> {
  const candidates = ['', ...paths.flatMap((path) => [path, path.replace(/^[^/]*\/?/, '')])];
  const questions: ChartQuestions[] = [];
  for (const folder of new Set(candidates.map((path) => joinPath(root, cleanPath(path) ?? '')))) {
    if ((await tree.kindOf(joinPath(folder, CHART_FILE))) !== 'file') continue;
    const templates = (await tree.list(folder)).filter((path) => /(^|\/)templates\//.test(path));
    const texts: string[] = [];
    for (const path of templates) texts.push(Buffer.from(await tree.read(joinPath(folder, path))).toString());
    questions.push(questionsIn(texts));
  }
  return questions;
}

function questionsIn(templates: readonly string[]): ChartQuestions {
  const lookups = templates.flatMap((text) => [...text.matchAll(LOOKUP)]);
  const versions = templates.flatMap((text) => (text.includes('apabilities') ? [...text.matchAll(API_VERSION)] : []));
  return {
    lookups: lookups.map(([, apiVersion = '', kind = '', namespace]) => ({ apiVersion, kind, namespace })),
    apiVersions: versions.map(([, version = '']) => version),
  };
}
