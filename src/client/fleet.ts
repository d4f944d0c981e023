import type { App } from '../api/app.ts';
import type { Definition, Instance } from '../api/definition.ts';
import type { KubeObject } from '../api/object.ts';
import type { Offering, Summary } from '../api/view.ts';
import { mapLimited } from '../host/concurrency.ts';
import { APPS, DEFINITIONS, type Resource } from '../kube/resources.ts';
import { instanceKinds, NOT_INSTALLED } from './kinds.ts';
import { PARALLEL_LISTS, type Reading } from './reading.ts';
import { offeringsOf } from './view/offerings.ts';
import { fleetOf } from './view/summary.ts';

export interface Reach {
  namespace: string;
  /** Look in all namespaces where the user may, and only otherwise in that one. */
  everywhere: boolean;
}

export async function readFleet(reading: Reading, reach: Reach): Promise<Summary[]> {
  const [apps, instances] = await Promise.all([readApps(reading, reach), readInstances(reading, reach)]);
  return fleetOf(apps, instances);
}

export async function readOfferings(reading: Reading, reach: Reach): Promise<Offering[]> {
  const [definitions, instances] = await Promise.all([
    reading.list<Definition>(DEFINITIONS, {}),
    readInstances(reading, reach),
  ]);
  return offeringsOf(definitions, instanceKinds(reading.catalogue), instances);
}

export function readApps(reading: Reading, reach: Reach): Promise<readonly App[]> {
  if (reading.catalogue.find(APPS.apiVersion, APPS.kind) === undefined) throw new Error(NOT_INSTALLED);
  return listWithin<App>(reading, APPS, reach);
}

async function readInstances(reading: Reading, reach: Reach): Promise<Instance[]> {
  const kinds = instanceKinds(reading.catalogue);
  return (await mapLimited(kinds, PARALLEL_LISTS, (kind) => listWithin<Instance>(reading, kind, reach))).flat();
}

async function listWithin<T extends KubeObject>(
  reading: Reading,
  resource: Resource,
  { namespace, everywhere }: Reach,
): Promise<readonly T[]> {
  const all = everywhere ? await reading.list<T>(resource, {}, true) : undefined;
  if (all === undefined && everywhere) {
    reading.note(`What you may not list in all namespaces is shown for ${namespace} only. Choose another with -n.`);
  }
  return all ?? (await reading.list<T>(resource, { namespace })) ?? [];
}
