import { digestOf, listAt, textAt } from '../../../../api/json.ts';
import { append } from '../../../../host/groups.ts';
import { MAX_DEPENDENCIES, titleOf, type ObjectName } from '../draft.ts';
import type { Conversion } from '../tool.ts';
import { descendantsOf } from './estimate.ts';
import { noteOn, type Member } from './member.ts';
import { readsOwnName } from './placement.ts';

/** A name goes into labels. */
const MAX_NAME_LENGTH = 63;

/** Takes the first of the names that is free, or else the last one with a number. `taken` has `namespace/name`. */
export function takeName(taken: Set<string>, namespace: string, names: readonly string[]): string {
  const isFree = (name: string): boolean => !taken.has(`${namespace}/${name}`);
  let name = names.map(shortened).find(isFree);
  for (let count = 2; name === undefined; count++) name = [shortened(`${names.at(-1)}-${count}`)].find(isFree);
  taken.add(`${namespace}/${name}`);
  return name;
}

function shortened(name: string): string {
  if (name.length <= MAX_NAME_LENGTH) return name;
  return `${name.slice(0, MAX_NAME_LENGTH - 9).replace(/[.-]+$/, '')}-${digestOf(name).slice(-8)}`;
}

/** Gives each App a name that no other has in its namespace, and returns the names in use. */
export function rename(members: readonly Member[]): Set<string> {
  const taken = new Set<string>();
  for (const member of members) {
    for (const { app } of descendantsOf(member.estimate)) {
      const key = `${app.metadata.namespace}/${app.metadata.name}`;
      if (taken.has(key)) noteOn(member, `Another parent also generates the App ${key}. Rename one of them.`, true);
      taken.add(key);
    }
  }
  const homes = new Map<string, Set<string>>();
  const keyOf = ({ app }: Member): string => `${app.namespace}/${app.name}`;
  for (const member of members) homes.set(keyOf(member), (homes.get(keyOf(member)) ?? new Set()).add(member.home));
  const isAmbiguous = new Set(members.filter((member) => homes.get(keyOf(member))?.size !== 1));
  // A name goes first to an App that has always had it, and to a chart rather than the folder that held it.
  const rank = (member: Member): number => 2 * Number(isAmbiguous.has(member)) + Number(!member.app.helmRelease);
  const wanted = (member: Member): string => (isAmbiguous.has(member) ? `${member.home}-` : '') + member.app.name;
  const ranked = members.toSorted((a, b) => rank(a) - rank(b));
  const names = new Map<Member, string>();
  for (const member of ranked) {
    const { namespace } = member.app;
    if (!taken.has(`${namespace}/${wanted(member)}`)) names.set(member, takeName(taken, namespace, [wanted(member)]));
  }
  for (const member of ranked) {
    const { app, conversion } = member;
    const longer = `${wanted(member)}-${conversion.from.kind.toLowerCase()}`;
    const name = names.get(member) ?? takeName(taken, app.namespace, [longer]);
    if (name === app.name) continue;
    app.spec.releaseName ??= app.name;
    app.name = name;
    if (readsOwnName(member)) noteOn(member, `The App is renamed to ${name}, and downwardAPI shows that.`, true);
  }
  return taken;
}

/** Writes `dependsOn` with the Apps' final names. */
export function link(members: readonly Member[], conversions: readonly Conversion[]): void {
  const keyOf = ({ kind, namespace, name }: ObjectName): string => `${kind}/${namespace ?? ''}/${name}`;
  const converted = new Map(conversions.map((conversion) => [keyOf(conversion.from), conversion]));
  const appsOf = new Map<Conversion, Member[]>();
  for (const member of members) append(appsOf, member.conversion, member);
  for (const member of members) {
    const { app, conversion } = member;
    const listed = listAt(app.spec, 'dependsOn').map((entry) => ({
      kind: conversion.from.kind,
      name: textAt(entry, 'name') ?? '',
      namespace: textAt(entry, 'namespace') ?? conversion.from.namespace,
    }));
    const needed = (app.after ?? listed).flatMap((old) => {
      const found = converted.get(keyOf(old));
      if (found !== undefined && found.failure === undefined) return appsOf.get(found) ?? [];
      const name = titleOf(old);
      const why = found === undefined ? 'is not in the checkout' : 'has no App';
      noteOn(member, `It waited for ${name}, which ${why}. Add the App that replaces that to dependsOn.`, true);
      return [];
    });
    const dependsOn = [...new Set(needed)]
      .filter((other) => other !== member)
      .map(({ app: { name, namespace } }) => ({
        name,
        namespace: namespace === app.namespace ? undefined : namespace,
      }));
    if (dependsOn.length > MAX_DEPENDENCIES) {
      noteOn(
        member,
        `It waits for ${dependsOn.length} Apps, and dependsOn has only the first ${MAX_DEPENDENCIES}.`,
        true,
      );
    }
    app.spec.dependsOn = dependsOn.length > 0 ? dependsOn.slice(0, MAX_DEPENDENCIES) : undefined;
  }
}
