import { isDeepStrictEqual } from 'node:util';
import { canonicalJson, listAt, valueAt, type JsonMap } from '../../../../api/json.ts';
import { describeObject, idOf, kindKeyOf, objectKey, type KubeObject, type ObjectId } from '../../../../api/object.ts';
import { foreignHookOf, markThatLeavesOut } from '../../../../api/other-tools/hooks.ts';
import { hasMarkMeaning } from '../../../../api/other-tools/read.ts';
import { toYaml } from '../../../../api/yaml.ts';
import { CRD_KIND } from '../../../../apply/protection.ts';
import { isApp } from '../../../../client/kinds.ts';
import { titleOf } from '../draft.ts';
import type { Conversion } from '../tool.ts';
import { CONVERTERS, TOOL_NAMESPACES } from '../tools.ts';
import { descendantsOf, type Placed } from './estimate.ts';
import type { Kinds } from './kinds.ts';
import { isRemote, noteOn, type Member } from './member.ts';

const MAX_OVERLAYS = 64;
export const DELETE_PATCH = toYaml({ apiVersion: 'v1', kind: 'Any', metadata: { name: 'any' }, $patch: 'delete' });

export function idWith(kinds: Kinds, { manifest, namespace }: Placed): ObjectId {
  const { isNamespaced, isGuess } = kinds.of(manifest);
  return { ...idOf(manifest), namespace: isNamespaced || (isGuess && !manifest.metadata.namespace) ? namespace : '' };
}

/** The target of an overlay that matches this rendered object alone. */
export function targetOf(manifest: KubeObject): JsonMap & { name: string } {
  const { group, kind, name, namespace } = idOf(manifest);
  const pattern = name.replace(/[^\w:-]/g, '\\$&');
  return {
    group: group || undefined,
    kind,
    name: pattern,
    namespace: (kind !== 'Namespace' && namespace) || undefined,
  };
}

/** Leaves each object to one App, and takes the objects that have become Apps out of every render. */
export function settleOwners(members: readonly Member[], conversions: readonly Conversion[], kinds: Kinds): void {
  const replaced = new Set(conversions.map(({ from }) => titleOf(from)));
  const owners = new Map<string, { member: Member; manifest: KubeObject; isOfChart: boolean }>();
  const claim = (member: Member, spec: unknown, object: Placed, isOfChart: boolean): Member | undefined => {
    const { manifest } = object;
    if (isApp(manifest) || foreignHookOf(manifest) !== undefined) return undefined;
    if (markThatLeavesOut(manifest) !== undefined || hasMarkMeaning(manifest, 'never write')) return undefined;
    const id = idWith(kinds, object);
    const key = `${canonicalJson(valueAt(spec, 'cluster') ? [member.home, valueAt(spec, 'cluster')] : [])} ${objectKey(id)}`;
    const owner = owners.get(key);
    if (owner === undefined) owners.set(key, { member, manifest, isOfChart });
    // Two releases of a chart share its CRDs.
    if (owner === undefined || (kindKeyOf(manifest) === CRD_KIND && isOfChart && owner.isOfChart)) return undefined;
    if (!isDeepStrictEqual(contentOf(owner.manifest), contentOf(manifest))) {
      noteOn(
        member,
        `${nameOf(owner.member)} deploys ${describeObject(id)} with other content. Keep the right one.`,
        true,
      );
    }
    return owner.member;
  };
  // No overlay reaches the objects of a generated child, so those come first.
  for (const member of members) {
    for (const { app, estimate } of descendantsOf(member.estimate)) {
      for (const object of estimate.objects) {
        const owner = claim(member, app.spec, object, estimate.releases.length > 0);
        const name = describeObject(idWith(kinds, object));
        if (owner !== undefined) noteOn(member, `Two generated Apps deploy ${name}. Remove it from one.`, true);
      }
    }
  }
  for (const member of members) {
    const { app, estimate } = member;
    const leftOut = estimate.objects.filter((object) => {
      const name = describeObject({ ...idOf(object.manifest), namespace: object.namespace });
      if (CONVERTERS.has(kindKeyOf(object.manifest)) && !isRemote(member)) {
        if (replaced.has(name)) noteOn(member, `${name} is left out of the render, since it is converted by itself.`);
        else noteOn(member, `It deploys ${name}, which needs the old tool.`, true);
        return replaced.has(name);
      }
      const owner = claim(member, app.spec, object, estimate.releases.length > 0);
      if (owner === undefined || owner === member) return false;
      const shared = describeObject(idWith(kinds, object));
      noteOn(member, `${shared} is left to ${nameOf(owner)}, which deploys it too: an object has one owner.`);
      return true;
    });
    if (leftOut.length > 0) leaveOut(member, leftOut);
    const namespaces = member.estimate.objects.map((object) => idWith(kinds, object).namespace);
    for (const namespace of TOOL_NAMESPACES.filter((one) => namespaces.includes(one))) {
      noteOn(member, `It deploys objects to ${namespace}. Keep that namespace while it does.`);
    }
  }
}

function nameOf({ conversion: { from } }: Member): string {
  return titleOf(from);
}

function contentOf(manifest: KubeObject): unknown {
  return { ...manifest, metadata: { ...manifest.metadata, namespace: undefined } };
}

function leaveOut(member: Member, objects: readonly Placed[]): void {
  const { app, estimate } = member;
  const deletions = objects.map(({ manifest }) => ({ target: targetOf(manifest), patch: DELETE_PATCH }));
  const overlays = [...listAt(app.spec, 'overlays'), ...deletions];
  if (overlays.length > MAX_OVERLAYS) {
    return noteOn(member, `${objects.length} objects are too many for overlays. Remove them from its source.`, true);
  }
  app.spec.overlays = overlays;
  const gone = new Set(objects);
  member.estimate = { ...estimate, objects: estimate.objects.filter((object) => !gone.has(object)) };
  if (member.estimate.objects.length > 0) return;
  app.spec.deploy = [{ apply: { ...(valueAt(app.spec, 'deploy', '0', 'apply') as JsonMap), allowEmpty: true } }];
}
