import { setTimeout as delay } from 'node:timers/promises';
import type { Definition } from '../../api/definition.ts';
import { Failure } from '../../api/failure.ts';
import { canonicalJson, listAt, textAt, valueAt } from '../../api/json.ts';
import { conditionOf } from '../../api/live-status.ts';
import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import { retry } from '../../host/retry.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import { CLUSTER_ROLES, CRDS, type Resource } from '../../kube/resources.ts';
import { storedVersionOf } from './schema.ts';

const ROLE = { name: 'towline-instances' };
const STRICT = { fieldValidation: 'Strict' };
const SCHEMA_PATH = /spec\.(validation|versions\[\d+\]\.schema)\.openAPIV3Schema\.properties(\[spec\]|\.spec)/g;
const ESTABLISH = { tries: 100, pauseMs: 100 };

export function isCrdOf({ metadata }: Definition, crd: KubeObject): boolean {
  return annotationOf(crd, ANNOTATION.definition) === metadata.name;
}

export function foreignCrd(crd: KubeObject): Failure {
  const owner = annotationOf(crd, ANNOTATION.definition);
  const origin = owner ? `belongs to the definition ${owner}` : 'no definition made it';
  return crdConflict(`the CRD ${crd.metadata.name} exists, and ${origin}`, 'Choose another group or name.');
}

function crdConflict(cause: string, hint?: string): Failure {
  return new Failure({ stage: 'spec', reason: 'CrdConflict', where: 'spec.crd', cause, hint });
}

export function resourceOf(crd: KubeObject): Resource {
  const spec = (...path: string[]): string => textAt(crd, 'spec', ...path) ?? '';
  const apiVersion = `${spec('group')}/${textAt(storedVersionOf(crd), 'name') ?? ''}`;
  return { apiVersion, kind: spec('names', 'kind'), plural: spec('names', 'plural'), namespaced: true };
}

export function isEstablished(crd: KubeObject): boolean {
  return conditionOf(crd, 'Established')?.isTrue ?? false;
}

/** Creates or updates a CRD, and waits until it is established. Returns `live` itself if nothing had to change. */
export async function writeCrd(client: KubeClient, wanted: KubeObject, live?: KubeObject): Promise<KubeObject> {
  const differs = (field: string): boolean =>
    canonicalJson(valueAt(live, 'spec', field)) !== canonicalJson(valueAt(wanted, 'spec', field));
  try {
    let crd = live ?? (await client.create(CRDS, wanted, STRICT));
    if (live !== undefined && ['names', 'versions'].some(differs))
      crd = await client.update(CRDS, { ...live, spec: wanted.spec }, STRICT);
    return await established(client, crd);
  } catch (error) {
    if (!hasCode(error, 400, 413, 422)) throw error;
    const cause = error.message.replace(SCHEMA_PATH, 'spec.schema');
    throw new Failure({ stage: 'spec', reason: 'InvalidDefinition', cause, terminal: true });
  }
}

async function established(client: KubeClient, written: KubeObject): Promise<KubeObject> {
  let crd = written;
  for (let tries = 0; tries < ESTABLISH.tries; tries++) {
    const names = conditionOf(crd, 'NamesAccepted');
    if (names?.isTrue === false) throw crdConflict(names.text);
    if (isEstablished(crd)) return crd;
    await delay(ESTABLISH.pauseMs);
    crd = (await client.get(CRDS, crd.metadata)) ?? crd;
  }
  const cause = `the CRD ${crd.metadata.name} is not established yet`;
  throw new Failure({ stage: 'apply', reason: 'Timeout', cause });
}

/** Grants or revokes the agent's rights to a kind. All shards edit the same ClusterRole, so conflicts are retried. */
export async function setRights(client: KubeClient, crd: KubeObject, granted: boolean): Promise<void> {
  const { plural } = resourceOf(crd);
  const rule = {
    verbs: ['get', 'patch'],
    apiGroups: [textAt(crd, 'spec', 'group')],
    resources: [plural, `${plural}/status`],
  };
  await retry({ maxAttempts: Infinity, isRetriable: (error) => hasCode(error, 409) }, async () => {
    const role = await client.get(CLUSTER_ROLES, ROLE);
    const rules = listAt(role, 'rules');
    const others = rules.filter((other) => canonicalJson(other) !== canonicalJson(rule));
    // Without the role, the agent was given its rights in some other way.
    if (role === undefined || granted === others.length < rules.length) return;
    await client.update(CLUSTER_ROLES, { ...role, rules: granted ? [...others, rule] : others });
  });
}
