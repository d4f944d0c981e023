import type { z } from 'zod';
import { GROUP } from '../../src/api/app.ts';
import { crdOf, instanceStatusSchema, OBJECTS_COLUMN, openApiSchemaOf, textColumn } from '../../src/api/crd.ts';
import { definitionStatus, PREDEFINED_KIND } from '../../src/api/definition.ts';
import { HEALTH_RULE_KIND, healthRuleSpec } from '../../src/api/health-rule.ts';
import type { JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { appSpec } from '../../src/api/spec/app.ts';
import { definitionSpec, predefinedSpec } from '../../src/api/spec/definition.ts';
import { appStatus } from '../../src/api/status.ts';

const OWN = { group: GROUP, scope: 'Namespaced', versions: ['v1alpha1'] } as const;

function rootOf(description: string, spec: z.ZodType, status?: JsonMap): JsonMap {
  return {
    type: 'object',
    properties: { spec: openApiSchemaOf(spec), ...(status && { status }) },
    required: ['spec'],
    description,
  };
}

export function appCrd(): KubeObject {
  const columns = [
    OBJECTS_COLUMN,
    textColumn('Revision', '.status.appliedRevision'),
    { ...textColumn('Attempted', '.status.attemptedRevision'), priority: 1 },
  ];
  const schema = rootOf(
    'An App keeps a set of Kubernetes objects equal to what its sources describe.',
    appSpec.describe('What to deploy, from where, and as whom.'),
    openApiSchemaOf(appStatus.describe('What the agent last saw and did.')),
  );
  return crdOf({ ...OWN, name: 'App', columns, schema });
}

export function definitionCrd(): KubeObject {
  const columns = [
    textColumn('Kind', '.spec.crd.name'),
    textColumn('Instances', '.status.instancesReady'),
    textColumn('Updated', '.status.instancesUpdated'),
  ];
  const schema = rootOf(
    'An AppDefinition publishes the template of an App as a kind of its own.',
    definitionSpec.describe('The kind, its values, and the App that each instance gets.'),
    openApiSchemaOf(definitionStatus.describe('What the agent last saw and did.')),
  );
  return crdOf({ ...OWN, name: 'AppDefinition', scope: 'Cluster', columns, schema });
}

export function predefinedCrd(): KubeObject {
  const columns = [textColumn('Definition', '.spec.definitionRef.name'), OBJECTS_COLUMN];
  const schema = rootOf(
    'A PredefinedApp is an instance of an AppDefinition that has no kind of its own.',
    predefinedSpec.describe('The definition, and the values for it.'),
    instanceStatusSchema(),
  );
  return crdOf({ ...OWN, name: PREDEFINED_KIND, columns, schema });
}

export function healthRuleCrd(): KubeObject {
  const columns = [textColumn('Group', '.spec.group'), textColumn('Kind', '.spec.kind')];
  const schema = rootOf(
    'A HealthRule says when the objects of a kind are healthy, for every App.',
    healthRuleSpec.describe('The objects to judge, and how.'),
  );
  return crdOf({ ...OWN, name: HEALTH_RULE_KIND, scope: 'Cluster', columns, schema });
}
