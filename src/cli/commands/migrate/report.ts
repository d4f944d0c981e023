import { someOf } from '../../../api/wording.ts';
import { append } from '../../../host/groups.ts';
import { shellWord } from '../../../host/suggest.ts';
import { joinPath } from '../../../render/paths.ts';
import { formatManifest } from '../../output/format.ts';
import { oneLine } from '../../output/terminal.ts';
import { titleOf } from './draft.ts';
import type { Note } from './field.ts';
import type { Conversion } from './tool.ts';
import { accountFileOf, adminRightsOf } from './tree/accounts.ts';
import type { ClusterPlan } from './tree/plan.ts';
import { SCRIPT_NAME } from './tree/script.ts';

const RESULTS = ['converted', 'needs-edit', 'skipped'] as const;
/** A note that more objects than this have is printed once, unless it asks for an edit. */
const MAX_REPEATS = 2;

/** `folder` is the cluster's folder, as the user would type it. */
export type Cluster = ClusterPlan & { name: string; folder: string };

export function resultOf({ failure, notes }: Conversion): (typeof RESULTS)[number] {
  if (failure !== undefined) return 'skipped';
  return notes.some(({ pauses }) => pauses) ? 'needs-edit' : 'converted';
}

function textOf({ field, text }: Note): string {
  return oneLine(`${field} ${text}`.trim());
}

export function noteLineOf(note: Note): string {
  return `${note.pauses ? '!' : '-'} ${textOf(note)}`;
}

function notesOf({ failure, notes }: Conversion): Note[] {
  const all =
    failure === undefined ? notes : [{ field: '', text: `No App, because ${failure}`, pauses: true }, ...notes];
  const distinct = new Map(all.map((note) => [noteLineOf(note), note]));
  return [...distinct.values()].sort((a, b) => Number(b.pauses) - Number(a.pauses));
}

/** The Apps of each conversion, as `namespace/name`. */
function appsOf({ members }: Cluster): Map<Conversion, string[]> {
  const apps = new Map<Conversion, string[]>();
  for (const { app, conversion } of members) {
    append(apps, conversion, `${app.namespace}/${app.name}`);
  }
  return apps;
}

export function jsonOf(clusters: readonly Cluster[]): string {
  const objects = clusters.flatMap((cluster) => {
    const apps = appsOf(cluster);
    return cluster.conversions.map((conversion) => ({
      kind: conversion.from.kind,
      name: conversion.from.name,
      namespace: conversion.from.namespace ?? '',
      result: resultOf(conversion),
      notes: notesOf(conversion).map(textOf),
      folder: cluster.folder,
      apps: apps.get(conversion) ?? [],
    }));
  });
  return formatManifest({ objects }, 'json');
}

export function reportOf(clusters: readonly Cluster[]): string {
  const lines = clusters.flatMap((cluster) => {
    const apps = appsOf(cluster);
    const common = commonNotesOf(cluster);
    const rank = (conversion: Conversion): number => RESULTS.indexOf(resultOf(conversion));
    // What needs attention comes last, where a terminal still shows it.
    const objects = cluster.conversions
      .toSorted((a, b) => rank(a) - rank(b))
      .flatMap((conversion) => {
        const names = apps.get(conversion)?.join(', ');
        const title = `${resultOf(conversion).padEnd(10)}  ${titleOf(conversion.from)}${names ? ` -> ${names}` : ''}`;
        const own = notesOf(conversion)
          .map(noteLineOf)
          .filter((line) => !common.has(line));
        return [oneLine(title), ...own.map((line) => `  ${line}`)];
      });
    return [
      ...(clusters.length > 1 ? [oneLine(`Cluster ${cluster.name}, in ${cluster.folder}`)] : []),
      ...(common.size > 0 ? ['Notes that many objects have:'] : []),
      ...[...common].map(([line, titles]) => `  ${line} (${oneLine(someOf(titles, 2))})`),
      ...objects,
      '',
      ...copiesOf(cluster),
    ];
  });
  const results = clusters.flatMap(({ conversions }) => conversions.map(resultOf));
  const counts = RESULTS.map((result) => `${results.filter((one) => one === result).length} ${result}`);
  const admins = clusters.flatMap(adminsOf);
  if (admins.length === 0) return [...lines, counts.join(', '), ''].join('\n');
  return [
    ...lines,
    'These accounts are admins, since their Apps could not be rendered here. Run migrate where they can be, or narrow:',
    ...admins,
    '',
    `${counts.join(', ')}. Accounts with admin rights: ${admins.length}`,
    '',
  ].join('\n');
}

/** Maps the line of each note that is printed once to the objects that have it. */
function commonNotesOf({ conversions }: Cluster): Map<string, string[]> {
  const titles = new Map<string, string[]>();
  for (const conversion of conversions) {
    for (const line of notesOf(conversion).flatMap((note) => (note.pauses ? [] : noteLineOf(note)))) {
      append(titles, line, titleOf(conversion.from));
    }
  }
  return new Map([...titles].filter(([, { length }]) => length > MAX_REPEATS));
}

function adminsOf({ accounts, folder }: Cluster): string[] {
  return accounts
    .filter(({ adminOf }) => adminOf.length > 0)
    .map((account) => `  ${oneLine(`${joinPath(folder, accountFileOf(account))}: ${adminRightsOf(account.adminOf)}`)}`);
}

function copiesOf({ copies, folder }: Cluster): string[] {
  if (copies.length === 0) return [];
  const lines = copies.map(({ kind, from, to }) => {
    const origin = from ? `from ${from.namespace}/${from.name}` : 'which you have to create';
    return `  ${oneLine(`${kind} ${to.namespace}/${to.name}, ${origin}`)}`;
  });
  return [oneLine(`To copy, with sh ${shellWord(joinPath(folder, SCRIPT_NAME))}:`), ...lines, ''];
}
