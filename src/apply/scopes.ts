import { Failure } from '../api/failure.ts';
import { ANNOTATION } from '../api/marks.ts';
import { kindKey, type ObjectId } from '../api/object.ts';
import type { DeployRecord } from '../api/record.ts';

/** One kind in one namespace: what a single list request covers. */
export type Scope = Omit<ObjectId, 'name'>;

export function scopeKey(scope: Scope): string {
  return `${kindKey(scope)}/${scope.namespace}`;
}

export function parseScope(key: string): Scope {
  const [kindAndGroup = '', ...namespace] = key.split('/');
  const [kind = '', ...group] = kindAndGroup.split('.');
  return { kind, group: group.join('.'), namespace: namespace.join('/') };
}

export function withScopes(record: DeployRecord, keys: Iterable<string>): DeployRecord {
  return { ...record, scopes: [...new Set([...record.scopes, ...keys])].sort() };
}

export function withoutScopes(record: DeployRecord, keys: ReadonlySet<string>): DeployRecord {
  return { ...record, scopes: record.scopes.filter((key) => !keys.has(key)) };
}

/** The record to go on with. An App cannot change clusters while it has objects, which would be orphaned. */
export function recordForTarget(stored: DeployRecord | undefined, target: string): DeployRecord {
  if (stored?.target === target) return stored;
  if (stored === undefined || stored.scopes.length === 0) return { version: 1, target, scopes: [] };
  throw new Failure({
    stage: 'access',
    reason: 'TargetChanged',
    cause: `the App has objects in the cluster "${stored.target}" but now points at "${target}"`,
    hint: `Point it back and delete it first. If the cluster only changed its address, remove the annotation ${ANNOTATION.record}.`,
    terminal: true,
  });
}
