import { conditionOf } from '../../src/api/live-status.ts';
import { DEFINITIONS, type Resource } from '../../src/kube/resources.ts';
import type { Tenant } from './tenant.ts';

export const SITES: Resource = { apiVersion: 'bench.example.com/v1', kind: 'Site', plural: 'sites', namespaced: true };
/** The one folder of templates that all instances share. */
export const SITE_FOLDER = 'site';

/** Resolves once the agent serves the kind. */
export async function defineSites(tenant: Tenant, url: string): Promise<void> {
  await tenant.create(DEFINITIONS, 'site', {
    spec: {
      crd: { apiGroup: 'bench.example.com', version: 'v1', name: SITES.kind },
      schema: { type: 'object', properties: { version: { type: 'string' } } },
      template: { spec: tenant.specOf(SITE_FOLDER, url) },
    },
  });
  await tenant.informer(DEFINITIONS).until(['site'], (definition) => conditionOf(definition, 'Ready')?.isTrue ?? false);
}
