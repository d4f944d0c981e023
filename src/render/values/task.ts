import { canonicalJson } from '../../api/json.ts';
import { MAX_VALUES_LENGTH, valuesTooLarge } from '../limits.ts';
import type { TaskHost } from '../worker/main.ts';
import type { ValuesInput } from './layers.ts';
import { mergeLayers } from './merge.ts';
import { loadSchemaCheck } from './schema.ts';

export type ValuesTask = ValuesInput & { keepNulls: boolean };

/** The worker task that merges values, checks them against their schemas, and returns them as JSON. */
export async function prepareValues({ layers, schemas, keepNulls }: ValuesTask, host: TaskHost): Promise<() => string> {
  const checks = await Promise.all(schemas.map(loadSchemaCheck));
  return () => {
    const values = mergeLayers(layers, keepNulls);
    for (const check of checks) check(values, host.onFile);
    const json = canonicalJson(values);
    if (json.length > MAX_VALUES_LENGTH) throw valuesTooLarge();
    return json;
  };
}
