import { expect } from 'vitest';
import { valueAt, type JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { eventually } from '../../support/eventually.ts';
import { manifest } from '../../support/manifests.ts';
import type { Tenant } from '../../support/tenant.ts';
import { filesOf, type TestApp } from '../../support/test-app.ts';
import { onTestFinished } from '../../support/test-end.ts';
import { changedLinesOf, diff, folderOf } from '../preview/rig.ts';

/** Waits until the live object has this value at a path with dots. */
export function expectAt(tenant: Tenant, object: KubeObject, path: string, value: unknown): Promise<void> {
  return eventually(async () => expect(valueAt(await tenant.live(object), ...path.split('.'))).toEqual(value));
}

export async function driftEventsOf(app: TestApp): Promise<string[]> {
  return (await app.events()).filter((event) => event.startsWith('Drift'));
}

/** Makes the agent read these objects as they are now, and checks that it has never found anything to mend. */
export async function expectNoDrift(tenant: Tenant, app: TestApp, ...objects: KubeObject[]): Promise<void> {
  const read = (): Promise<unknown> =>
    Promise.all(
      objects.map(async (object) => ({ ...(await tenant.live(object)), metadata: undefined, status: undefined })),
    );
  const before = await read();
  await app.barrier();
  expect([await read(), await driftEventsOf(app)]).toEqual([before, []]);
}

/** The lines of each changed object that `towline diff` shows for a commit of these objects. */
export async function linesOfDiff(tenant: Tenant, objects: KubeObject[]): Promise<Record<string, string[]>> {
  const report = await diff(tenant, ['app', folderOf(filesOf(objects))], 1);
  return Object.fromEntries(report.objects.map(({ name }) => [name, changedLinesOf(report, name)]));
}

/** Stands in for another project's CRD until the test ends. */
export async function serveKind(tenant: Tenant, group: string, kind: string, spec?: JsonMap): Promise<void> {
  const plural = `${kind.toLowerCase()}s`;
  const properties = { spec: spec ?? { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [
    { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object', properties } } },
  ];
  const crd = manifest('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.${group}`, {
    spec: { group, scope: 'Namespaced', names: { kind, plural }, versions },
  });
  await tenant.create({
    ...crd,
    metadata: { ...crd.metadata, annotations: { 'api-approved.kubernetes.io': 'unapproved' } },
  });
  onTestFinished(() => tenant.delete(crd));
  await tenant.list(manifest(`${group}/v1`, kind, ''));
}
