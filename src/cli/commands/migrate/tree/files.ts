import { appNameFrom } from '../../../../api/app.ts';
import type { JsonMap } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { appSpec } from '../../../../api/spec/app.ts';
import { SYSTEM_NAMESPACE } from '../../../../host/manifests.ts';
import { joinPath } from '../../../../render/paths.ts';
import { FIRST_NAMESPACES_NAME, LIST_NAME, textOfFirstNamespaces } from '../../../local/migrated-folder.ts';
import { formatObjects } from '../../../output/format.ts';
import { oneLine } from '../../../output/terminal.ts';
import { manifestOf } from '../convert.ts';
import { titleOf } from '../draft.ts';
import { noteLineOf } from '../report.ts';
import { accountFileOf, objectsOfAccount, takeoverObjectsOf } from './accounts.ts';
import type { Member } from './member.ts';
import { takeName } from './names.ts';
import type { ClusterPlan } from './plan.ts';
import { SCRIPT_NAME, scriptFor } from './script.ts';

/** The folder of each cluster. A lone cluster has the top. */
export function foldersOf(clusters: readonly string[]): string[] {
  const taken = new Set([`/${SYSTEM_NAMESPACE}`]);
  return clusters.length === 1 ? [''] : clusters.map((cluster) => takeName(taken, '', [appNameFrom(cluster)]));
}

/** The files of a cluster, by path. Their suffixes keep an App's name from making a file a kustomization. */
export function filesOf({ members, accounts, namespaces, copies }: ClusterPlan, folder: string): [string, string][] {
  const manifests = (path: string, objects: KubeObject[]): [string, string][] =>
    objects.length > 0 ? [[path, formatObjects(objects)]] : [];
  const files = [
    ...manifests('namespaces.yaml', namespaces.lasting),
    ...members.map((member): [string, string] => [appFileOf(member), textOfApp(member)]),
    ...accounts.flatMap((one) => manifests(accountFileOf(one), objectsOfAccount(one))),
    ...manifests('takeover.yaml', [...namespaces.takeover, ...accounts.flatMap(takeoverObjectsOf)]),
  ];
  if (namespaces.first.length > 0) files.push([FIRST_NAMESPACES_NAME, textOfFirstNamespaces(namespaces.first)]);
  // By this name, bootstrap knows that the root App has to adopt.
  if (folder !== '') files.push([LIST_NAME, `# The digests are in ../${LIST_NAME}.\n`]);
  if (copies.length > 0) files.push([SCRIPT_NAME, scriptFor(copies)]);
  return files.map(([path, text]) => [joinPath(folder, path), text]);
}

function appFileOf({ app }: Member): string {
  return `apps/${app.namespace}/${app.name}.app.yaml`;
}

function textOfApp({ app, conversion }: Member): string {
  const comments = [`From ${titleOf(conversion.from)}.`, ...new Set(conversion.notes.map(noteLineOf))];
  const spec: JsonMap = Object.fromEntries(Object.keys(appSpec.shape).map((key) => [key, app.spec[key]]));
  // YAML takes these characters as line breaks, or refuses them.
  const header = comments.map((text) => `# ${oneLine(text).replace(/[\u2028\u2029\uFEFF\uFFFE\uFFFF]/g, ' ')}\n`);
  return header.join('') + formatObjects([manifestOf({ ...app, spec: { ...spec, ...app.spec } })]);
}
