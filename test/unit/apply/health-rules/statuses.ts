import type { KubeObject } from '../../../../src/api/object.ts';

/** A status with conditions that are written as `Type=Status`, `Type=Status/Reason` or `Type=Status/Reason/message`. */
export function is(...conditions: (string | [string, object])[]): { conditions: object[] } {
  return {
    conditions: conditions.map((condition) => {
      const [text, more] = typeof condition === 'string' ? [condition, {}] : condition;
      const [, type, status, reason, message] = /^(.*?)=(\w+)(?:\/(\w*)(?:\/(.*))?)?$/s.exec(text) ?? [];
      return { type, status, ...(reason && { reason }), ...(message && { message }), ...more };
    }),
  };
}

/** An object of the kind `Kind.group`, in its second generation. */
export function custom(kindKey: string, status?: unknown, spec: object = {}, metadata: object = {}): KubeObject {
  const [kind = '', ...group] = kindKey.split('.');
  return {
    apiVersion: [group.join('.'), 'v1'].filter(Boolean).join('/'),
    kind,
    metadata: { name: 'one', generation: 2, ...metadata },
    spec,
    ...(status !== undefined && { status }),
  };
}
