import { canonicalJson, type JsonMap } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { CRDS, PREDEFINED_APPS } from '../../kube/resources.ts';
import { checkDefinition, checkStoredInstances } from './acceptance.ts';
import { revisionOf } from './backing.ts';
import type { InstanceInformer } from './instance-informer.ts';
import { foreignCrd, isCrdOf, isEstablished, resourceOf, setRights, writeCrd } from './kind.ts';
import type { Offer } from './offer.ts';
import { generatedCrd, specSchemaIn, valuesSchemaOf } from './schema.ts';

/** Makes a definition's spec the one that is served. After a Failure the earlier one still is. */
export async function accept(client: KubeClient, roster: InstanceInformer, offer: Offer): Promise<void> {
  const { definition } = offer;
  const { spec, metadata } = definition;
  const check = (before: JsonMap | undefined, after: JsonMap = {}): void => {
    checkDefinition(spec);
    if (before === undefined || spec.allowBreakingChanges || canonicalJson(before) === canonicalJson(after)) return;
    const instances = roster.of(metadata.name, spec.crd === undefined).map(([, { instance }]) => instance);
    checkStoredInstances(before, after, instances);
  };
  const first = generatedCrd(definition);
  if (first === undefined) {
    await roster.follow(metadata.name, PREDEFINED_APPS);
    const schema = JSON.parse(JSON.stringify(valuesSchemaOf(spec))) as JsonMap;
    check(offer.schema, schema);
    [offer.schema, offer.validator] = [schema, undefined];
  } else {
    const live = await followExisting(client, roster, offer, first);
    const wanted = generatedCrd(definition, live) ?? first;
    check(specSchemaIn(live), specSchemaIn(wanted));
    if (live?.metadata.deletionTimestamp === undefined) {
      if (live === undefined) await setRights(client, wanted, true);
      const crd = await writeCrd(client, wanted, live);
      offer.crdGeneration = crd.metadata.generation;
      await roster.follow(metadata.name, resourceOf(crd), crd !== live);
    }
  }
  const newest = revisionOf(spec);
  if (newest.id !== offer.revisions[0]?.id) offer.admitted = new Map();
  offer.revisions = [newest, ...offer.revisions.filter(({ id }) => id !== newest.id)];
}

async function followExisting(
  client: KubeClient,
  roster: InstanceInformer,
  offer: Offer,
  wanted: KubeObject,
): Promise<KubeObject | undefined> {
  const { definition } = offer;
  const live = await client.get(CRDS, wanted.metadata);
  offer.crdGeneration = live?.metadata.generation;
  if (live === undefined || !isCrdOf(definition, live)) {
    roster.unfollow(definition.metadata.name);
    if (live !== undefined) throw foreignCrd(live);
    return undefined;
  }
  await setRights(client, live, true);
  if (isEstablished(live)) await roster.follow(definition.metadata.name, resourceOf(live));
  return live;
}

/** Removes a deleted definition's kind. False while it has instances. */
export async function withdraw(client: KubeClient, roster: InstanceInformer, offer: Offer): Promise<boolean> {
  const { definition } = offer;
  const { name } = definition.metadata;
  const wanted = generatedCrd(definition);
  if (wanted === undefined) {
    await roster.follow(name, PREDEFINED_APPS);
    return roster.of(name, true).length === 0;
  }
  if (roster.of(name, false).length > 0) return false;
  const live = await client.get(CRDS, wanted.metadata);
  if (live !== undefined && !isCrdOf(definition, live)) return true;
  // An instance that is made from now on gets no App, and so loses nothing by going with the CRD.
  roster.unfollow(name);
  offer.judged = undefined;
  if (live !== undefined) {
    const instances = isEstablished(live)
      ? await client.firstPage(resourceOf(live), { metadataOnly: true, pageSize: 1 })
      : [];
    if (instances.length > 0) return false;
    await client.delete(CRDS, live.metadata, { uid: live.metadata.uid });
  }
  await setRights(client, wanted, false);
  return true;
}
