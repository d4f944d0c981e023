import { listAt } from '../../../../api/json.ts';
import { APPS_NAMESPACE } from '../draft.ts';
import { noteOn, type Member } from './member.ts';
import { mirrorOf, producersAmong, type Producer } from './mirror.ts';
import { takeName } from './names.ts';
import { HASH_SUFFIX } from './placement.ts';
import { isInPlace, usesOf, type Use } from './uses.ts';

/** A Secret or ConfigMap that the user has to put beside an App. */
export type Copy = Omit<Use, 'fields' | 'isFixed'>;

/** What has one name in one namespace. It has a mirror, or a copy, or is there already. */
interface Slot {
  origin: string;
  mirror?: Member;
  copy?: Copy;
}

/**
 * Brings each Secret and ConfigMap to the namespace of the App that reads it. One that the repository deploys gets an
 * App that deploys it there too, and the user copies the others. `appNames` are the names of Apps in use.
 */
export function copiesFor(members: readonly Member[], appNames: Set<string>): { copies: Copy[]; mirrors: Member[] } {
  const producers = producersAmong(members);
  const slots = new Map<string, Slot>();
  const mirrors: Member[] = [];

  const fill = (use: Use, producer: Producer | undefined): Slot => {
    const origin = originOf(use);
    if (isInPlace(use)) return { origin };
    if (producer === undefined) return { origin, copy: use };
    const mirror = mirrorOf(producer, use.to);
    mirror.app.name = takeName(appNames, use.to.namespace, [`${use.to.name}-copy`]);
    mirrors.push(mirror);
    return { origin, mirror };
  };

  const bring = (member: Member, use: Use): void => {
    const { kind, from, to, keys } = use;
    const isMirrored = from !== undefined && keys === undefined && to.namespace === APPS_NAMESPACE;
    const producer = isMirrored ? producers.get(`${kind}/${from.namespace}/${from.name}`) : undefined;
    const keyOf = (name: string): string => `${kind}/${to.namespace}/${name}`;
    const fits = (name: string): boolean => [undefined, originOf(use)].includes(slots.get(keyOf(name))?.origin);
    const wanted = producer && !use.isFixed ? to.name.replace(HASH_SUFFIX, '') : to.name;
    let name = wanted;
    for (let count = 1; !use.isFixed && !fits(name); count++) {
      name = `${from?.namespace ?? member.home}-${wanted}${count > 1 ? `-${count}` : ''}`;
    }
    const what = `the ${kind} ${to.namespace}/${name}`;
    if (!fits(name))
      return noteOn(member, `Its children name ${what}, which other Apps need for something else.`, true);
    const slot = slots.get(keyOf(name)) ?? fill({ ...use, to: { ...to, name } }, producer);
    slots.set(keyOf(name), slot);
    for (const field of use.fields) field.name = name;
    if (slot.copy !== undefined) {
      slot.copy.isOptional &&= use.isOptional;
      noteOn(member, [`It needs ${what}.`, adviceFor(slot.copy), use.note].filter(Boolean).join(' '));
    }
    if (slot.mirror !== undefined) {
      waitFor(slot.mirror, member, use);
      noteOn(member, `It reads ${what}, which the App ${slot.mirror.app.name} deploys from the original's source.`);
    }
  };

  const rank = (use: Use): number => (isInPlace(use) ? 0 : use.isFixed ? 1 : 2);
  const uses = members.flatMap((member) => usesOf(member).map((use) => ({ member, use })));
  for (const { member, use } of uses.toSorted((a, b) => rank(a.use) - rank(b.use))) bring(member, use);
  for (const mirror of mirrors) for (const use of usesOf(mirror)) bring(mirror, use);
  return { copies: [...slots.values()].flatMap(({ copy }) => copy ?? []), mirrors };
}

function originOf({ from, keys, note }: Use): string {
  return JSON.stringify(from ? [from.namespace, from.name, keys] : [note]);
}

function adviceFor({ from, to }: Copy): string {
  if (from === undefined) return 'Create it.';
  const advice = `Copy it from ${from.namespace}/${from.name}, and again when that changes.`;
  if (to.namespace === APPS_NAMESPACE || to.namespace === from.namespace) return advice;
  return `${advice} Whoever may run pods in ${to.namespace} can then read it.`;
}

/** An App must not deploy without an optional input only because that has yet to arrive. */
function waitFor({ app: mirror }: Member, { app }: Member, { fields }: Use): void {
  for (const field of fields) if (field.key === undefined) delete field.optional;
  const namespace = mirror.namespace === app.namespace ? undefined : mirror.namespace;
  app.spec.dependsOn = [...listAt(app.spec, 'dependsOn'), { name: mirror.name, namespace }];
}
