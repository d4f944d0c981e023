import { stat } from 'node:fs/promises';
import { isAbsolute, join, relative, sep } from 'node:path';
import type { FileTree } from '../../../api/files.ts';
import { listAt, textAt, valueAt } from '../../../api/json.ts';
import type { SourceSpec } from '../../../api/spec/sources.ts';
import { compareText, someOf } from '../../../api/wording.ts';
import { below, CHART_FILE, joinPath, KUSTOMIZATION_FILES } from '../../../render/paths.ts';
import { isRemoteOf, openCheckout, type Checkout as WorkingTree } from '../../local/checkout.ts';
import { LIST_NAME } from '../../local/migrated-folder.ts';
import { oneLine } from '../../output/terminal.ts';
import { withCheckout, type OpenCheckout } from './checkout/checkout.ts';
import { without } from './checkout/files.ts';
import { titleOf } from './draft.ts';
import { jsonOf, reportOf, resultOf, type Cluster } from './report.ts';
import type { Conversion } from './tool.ts';
import { TOOLS } from './tools.ts';
import { filesOf, foldersOf } from './tree/files.ts';
import { OutputFolder } from './tree/output-folder.ts';
import { planCluster } from './tree/plan.ts';

export interface CheckoutFlags {
  out: string;
  repo?: string[];
  output?: string;
}

/** Returns whether everything was converted. */
export async function migrateCheckout(dir: string, flags: CheckoutFlags): Promise<boolean> {
  const local = await openCheckout(dir, flags.repo);
  if (!(await stat(dir)).isDirectory()) throw new Error(`${dir} is not a folder. For a file, use -f`);
  const out = await OutputFolder.open(flags.out);
  if (within(out.path, join(local.top, local.folder)) !== undefined) {
    throw new Error(`--out holds ${dir}, whose files the root App would deploy. Choose a folder of its own`);
  }
  const inside = within(local.top, out.path);
  const hidden = inside === undefined ? [] : (await out.ownPaths()).map((path) => joinPath(inside, path));
  const tree = without(local.tree, new Set(hidden));
  const { clusters, problems } = await withCheckout({ ...local, tree }, async (opened) => ({
    clusters: await clustersOf(opened, flags.out),
    problems: opened.problems,
  }));
  for (const problem of problems) console.error(oneLine(`Not searched for objects: ${problem}`));
  if (clusters.length === 0) throw new Error(`${dir} holds nothing that Flux, Argo CD or kapp-controller deploys`);
  if (inside !== undefined) await refuseIfDeployed(inside, clusters, local, tree);

  const folders = foldersOf(clusters.map(({ name }) => name));
  const files = new Map(clusters.flatMap((cluster, index) => filesOf(cluster, folders[index] ?? '')));
  const report = flags.output === 'json' ? jsonOf(clusters) : reportOf(clusters);
  if (clusters.every(({ conversions }) => conversions.every((one) => resultOf(one) === 'skipped'))) {
    process.stdout.write(report);
    console.error('Nothing is written, since there is no App.');
    return false;
  }
  const { written, edited, stale } = await out.write(files);
  process.stdout.write(report);
  console.error(oneLine(`${flags.out} has ${files.size} files, ${written} of them new or changed.`));
  if (edited.length > 0) {
    const hint = `To get one anew, delete it and its line in ${LIST_NAME}`;
    console.error(`Left as you edited or deleted them: ${someOf(edited, 10)}. ${hint}`);
  }
  if (stale.length > 0)
    console.error(`From an earlier run, and still deployed unless you delete them: ${stale.join(', ')}`);
  return (
    problems.length === 0 &&
    clusters.every(({ conversions }) => conversions.every((one) => resultOf(one) === 'converted'))
  );
}

async function clustersOf(opened: OpenCheckout, out: string): Promise<Cluster[]> {
  const conversions: Conversion[] = [];
  for (const tool of TOOLS) conversions.push(...(await tool.read(opened.checkout)));
  // What no root leads to belongs to the only cluster, if there is just one.
  const named = [...new Set(conversions.map(({ cluster }) => cluster))].filter(Boolean);
  const clusterOf = ({ cluster }: Conversion): string => cluster || (named.length === 1 && named[0]) || 'default';
  const names = [...new Set(conversions.map(clusterOf))].sort(compareText);
  const folders = foldersOf(names);
  const clusters: Cluster[] = [];
  for (const [index, name] of names.entries()) {
    const own = conversions.filter((conversion) => clusterOf(conversion) === name);
    clusters.push({ ...(await planCluster(own, opened)), name, folder: join(out, folders[index] ?? '') });
  }
  return clusters;
}

function ownSourcesOf({ apps }: Conversion, local: WorkingTree): SourceSpec[] {
  const sources = apps.flatMap(({ spec }) => listAt(spec, 'fetch') as SourceSpec[]);
  return sources.filter(({ git }) => git !== undefined && isRemoteOf(local, git.url));
}

/** An App that reads all the plain manifests around the tree would deploy the tree too, and so would the old tool. */
async function refuseIfDeployed(out: string, clusters: Cluster[], local: WorkingTree, tree: FileTree): Promise<void> {
  for (const conversion of clusters.flatMap(({ conversions }) => conversions)) {
    const steps = conversion.apps.flatMap(({ spec }) => listAt(spec, 'template'));
    if (steps.some((step) => !['sops', 'substitute', 'kustomize'].some((key) => valueAt(step, key)))) continue;
    const path = steps.map((step) => textAt(step, 'kustomize', 'path')).find(Boolean) ?? '';
    for (const { git, include } of ownSourcesOf(conversion, local)) {
      const root = joinPath(git?.subPath ?? '', path);
      if (include !== undefined || below(root, out) === undefined) continue;
      const kinds = await Promise.all(
        [...KUSTOMIZATION_FILES, CHART_FILE].map((name) => tree.kindOf(joinPath(root, name))),
      );
      if (kinds.includes('file')) continue;
      const cause = `${titleOf(conversion.from)} deploys every manifest below ${root || "the repository's top"}`;
      throw new Error(`${cause}, and so would deploy --out too. Choose another folder, or add a kustomization there`);
    }
  }
}

/** `path` from `folder`, with `/`, or undefined if it is outside. */
function within(folder: string, path: string): string | undefined {
  const steps = relative(folder, path);
  return isAbsolute(steps) || steps.split(sep)[0] === '..' ? undefined : steps.replaceAll(sep, '/');
}
