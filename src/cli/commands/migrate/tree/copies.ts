import type { AppName } from '../../../../api/app.ts';
import { textAt } from '../../../../api/json.ts';
import { kindKeyOf } from '../../../../api/object.ts';
import type { ReferenceKind } from '../../../../api/references.ts';
import type { Need } from '../draft.ts';
import { familyOf, referenceFieldsOf } from './estimate.ts';
import { isRemote, noteOn, type Member } from './member.ts';
import { mirrorOf, type Producer } from './mirror.ts';
import { takeName } from './names.ts';
import { HASH_SUFFIX } from './placement.ts';

/** A Secret or ConfigMap that the user has to put beside an App. */
export interface Copy extends Pick<Need, 'keys' | 'note'> {
  kind: ReferenceKind;
  to: AppName;
  /** Undefined if it has to be made by hand. */
  from?: AppName;
}

/** A need of one App, and the fields of its spec that name it. Without any, a child's template fixes the name. */
interface Use extends Copy {
  fields: Record<string, unknown>[];
}

/**
 * Brings each Secret and ConfigMap to the namespace of the App that reads it. One that the repository deploys gets an
 * App that deploys it there too, and the user copies the others. `appNames` are the names of Apps in use.
 */
export function copiesFor(members: readonly Member[], appNames: Set<string>): { copies: Copy[]; mirrors: Member[] } {
  const producers = producersAmong(members);
  const originals = new Map(members.map((member) => [member, structuredClone(member.app)]));
  const [names, brought] = [new Map<string, Set<string>>(), new Map<string, { name: string; text: string }>()];
  const [copies, mirrors]: [Copy[], Member[]] = [[], []];
  const bring = (member: Member, { fields, ...copy }: Use): void => {
    const { kind, from, to, keys } = copy;
    const key = JSON.stringify([kind, to.namespace, from ?? to.name, keys, fields.length === 0 && to.name]);
    const taken = names.get(kind) ?? new Set();
    names.set(kind, taken);
    let done = brought.get(key);
    if (done === undefined) {
      const producer = from && keys === undefined ? producers.get(`${kind}/${from.namespace}/${from.name}`) : undefined;
      const source = producer && originals.get(producer.member);
      const readsItself =
        source && usesOf({ ...producer.member, app: source }).some(({ from: own }) => own?.name === from?.name);
      const isMirrored = source !== undefined && !readsItself;
      const wanted = isMirrored && fields.length > 0 ? to.name.replace(HASH_SUFFIX, '') : to.name;
      const isClash = fields.length === 0 && taken.has(`${to.namespace}/${wanted}`);
      const isSame = copies.some((one) => JSON.stringify(one) === JSON.stringify(copy));
      if (isClash && !isSame) noteOn(member, `Its children need another ${kind} ${wanted} than other Apps do.`, true);
      const name = isClash
        ? wanted
        : takeName(taken, to.namespace, [wanted, `${from?.namespace ?? member.home}-${wanted}`]);
      const target = { ...to, name };
      const what = `the ${kind} ${to.namespace}/${name}`;
      if (producer && source && isMirrored) {
        const mirror = mirrorOf({ ...producer.member, app: structuredClone(source) }, producer.object, target);
        mirror.app.name = takeName(appNames, to.namespace, [`${name}-copy`]);
        mirrors.push(mirror);
        done = { name, text: `It reads ${what}, which the App ${mirror.app.name} keeps equal to the original.` };
      } else {
        if (!isSame) copies.push({ ...copy, to: target });
        const how = from ? `Copy it from ${from.namespace}/${from.name}, and again when that changes.` : 'Create it.';
        done = { name, text: [`It needs ${what}.`, how, copy.note].filter(Boolean).join(' ') };
      }
      brought.set(key, done);
    }
    for (const field of fields) field.name = done.name;
    noteOn(member, done.text);
  };
  const uses = members.flatMap((member) => usesOf(member).map((use) => ({ member, use })));
  for (const { use } of uses.filter((one) => isInPlace(one.use))) {
    names.set(use.kind, (names.get(use.kind) ?? new Set()).add(`${use.to.namespace}/${use.to.name}`));
  }
  // The names that cannot change come first.
  uses.sort((a, b) => Math.sign(a.use.fields.length) - Math.sign(b.use.fields.length));
  for (const { member, use } of uses) if (!isInPlace(use)) bring(member, use);
  for (const mirror of mirrors) for (const use of usesOf(mirror)) if (!isInPlace(use)) bring(mirror, use);
  return { copies, mirrors };
}

function isInPlace({ from, to, keys }: Use): boolean {
  return from?.namespace === to.namespace && from.name === to.name && keys === undefined;
}

function usesOf({ app, home, estimate }: Member): Use[] {
  const uses = new Map<string, Use>();
  const use = ({ kind, name }: Pick<Need, 'kind' | 'name'>, namespace: string): Use => {
    const need = app.needs?.find((one) => one.kind === kind && one.name === name);
    const from = need
      ? need.from && { name: need.from.name, namespace: need.from.namespace ?? home }
      : { name, namespace: home };
    const key = `${kind}/${namespace}/${name}`;
    const found = uses.get(key) ?? {
      kind,
      from,
      to: { name, namespace },
      keys: need?.keys,
      note: need?.note,
      fields: [],
    };
    uses.set(key, found);
    return found;
  };
  const own = referenceFieldsOf(app.spec);
  for (const reference of own) use(reference, app.namespace).fields.push(reference.field);
  const ofChildren = familyOf(estimate)
    .flatMap(({ children }) => children)
    .flatMap(({ app: child }) =>
      referenceFieldsOf({ spec: child.spec }).map((one) => use(one, child.metadata.namespace ?? home)),
    );
  const unnamed = (app.needs ?? []).filter(
    (need) => !own.some(({ kind, name }) => kind === need.kind && name === need.name),
  );
  for (const need of app.childAccount || ofChildren.length > 0 || estimate.unknown ? unnamed : [])
    use(need, app.childAccount?.namespace ?? app.namespace);
  // A name that a child shares with its parent stays as it is in both.
  for (const shared of ofChildren) shared.fields = [];
  return [...uses.values()];
}

/** The Secrets and ConfigMaps that can be deployed a second time, by `kind/namespace/name`. */
function producersAmong(members: readonly Member[]): Map<string, Producer> {
  const producers = new Map<string, Producer>();
  // The source of an App with a named account may be a tenant's, which must get no rights among the other Apps.
  for (const member of members.filter(
    (one) => one.needsAccount && !isRemote(one) && one.estimate.releases.length === 0,
  )) {
    for (const object of member.estimate.objects) {
      const { manifest, namespace } = object;
      const kind = kindKeyOf(manifest);
      if (kind === 'Secret' || kind === 'ConfigMap') {
        producers.set(`${kind}/${namespace}/${manifest.metadata.name}`, { member, object });
      } else if (
        kind === 'ExternalSecret.external-secrets.io' &&
        textAt(manifest, 'spec', 'secretStoreRef', 'kind') === 'ClusterSecretStore'
      ) {
        const name = textAt(manifest, 'spec', 'target', 'name') ?? manifest.metadata.name;
        producers.set(`Secret/${namespace}/${name}`, { member, object });
      }
    }
  }
  return producers;
}
