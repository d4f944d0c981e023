import { canonicalJson, type JsonMap } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import { CRDS, PREDEFINED_APPS } from '../../kube/resources.ts';
import { checkDefinition, checkStoredInstances } from './acceptance.ts';
import { revisionOf } from './backing.ts';
import { foreignCrd, isCrdOf, isEstablished, resourceOf, setRights, writeCrd } from './crd.ts';
import type { DefinitionRun } from './reconcile-definition.ts';
import { generatedCrd, specSchemaIn, valuesSchemaOf } from './schema.ts';

/** Validates a definition and starts serving its spec. After a Failure, the earlier spec is still served. */
export async function applyDefinition(run: DefinitionRun): Promise<void> {
  const { client, instances, served } = run;
  const { definition } = served;
  const { spec, metadata } = definition;
  const check = (before: JsonMap | undefined, after: JsonMap = {}): void => {
    checkDefinition(spec);
    if (before === undefined || spec.allowBreakingChanges || canonicalJson(before) === canonicalJson(after)) return;
    const stored = instances.of(metadata.name, spec.crd === undefined).map(({ instance }) => instance);
    checkStoredInstances(before, after, stored);
  };
  const first = generatedCrd(definition);
  if (first === undefined) {
    await instances.watch(metadata.name, PREDEFINED_APPS);
    const schema = JSON.parse(JSON.stringify(valuesSchemaOf(spec))) as JsonMap;
    check(served.schema, schema);
    [served.schema, served.validator] = [schema, undefined];
  } else {
    const live = await watchExisting(run, first);
    const wanted = generatedCrd(definition, live) ?? first;
    check(specSchemaIn(live), specSchemaIn(wanted));
    if (live?.metadata.deletionTimestamp === undefined) {
      if (live === undefined) await setRights(client, wanted, true);
      const crd = await writeCrd(client, wanted, live);
      served.crdGeneration = crd.metadata.generation;
      await instances.watch(metadata.name, resourceOf(crd), crd !== live);
    }
  }
  const newest = revisionOf(spec);
  if (newest.id !== served.revisions[0]?.id) served.admitted = new Map();
  served.revisions = [newest, ...served.revisions.filter(({ id }) => id !== newest.id)];
}

async function watchExisting(run: DefinitionRun, wanted: KubeObject): Promise<KubeObject | undefined> {
  const { client, instances, served } = run;
  const { definition } = served;
  const live = await client.get(CRDS, wanted.metadata);
  served.crdGeneration = live?.metadata.generation;
  if (live === undefined || !isCrdOf(definition, live)) {
    instances.unwatch(definition.metadata.name);
    if (live !== undefined) throw foreignCrd(live);
    return undefined;
  }
  await setRights(client, live, true);
  if (isEstablished(live)) await instances.watch(definition.metadata.name, resourceOf(live));
  return live;
}

/** Removes the CRD of a deleted definition. Returns false while instances remain. */
export async function removeKind({ client, instances, served }: DefinitionRun): Promise<boolean> {
  const { definition } = served;
  const { name } = definition.metadata;
  const wanted = generatedCrd(definition);
  if (wanted === undefined) {
    await instances.watch(name, PREDEFINED_APPS);
    return instances.of(name, true).length === 0;
  }
  if (instances.of(name, false).length > 0) return false;
  const live = await client.get(CRDS, wanted.metadata);
  if (live !== undefined && !isCrdOf(definition, live)) return true;
  // An instance created after this point gets no App, so it can safely be deleted with the CRD.
  instances.unwatch(name);
  served.checkedGeneration = undefined;
  if (live !== undefined) {
    const anyInstance = { metadataOnly: true, pageSize: 1 };
    if (isEstablished(live) && (await client.firstPage(resourceOf(live), anyInstance)).length > 0) return false;
    await client.delete(CRDS, live.metadata, { uid: live.metadata.uid });
  }
  await setRights(client, wanted, false);
  return true;
}
