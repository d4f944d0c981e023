import type { Failure } from '../../api/failure.ts';
import { valueAt } from '../../api/json.ts';
import type { ObjectMeta } from '../../api/object.ts';
import type { AppSpec } from '../../api/spec/app.ts';
import { originsOf } from '../../api/spec/origins.ts';
import type { DownwardItem } from '../../api/spec/values.ts';
import { VERSION } from '../../host/package.ts';
import { invalidValues } from '../errors.ts';
import type { RenderRequest } from '../request.ts';

const FIELD_PATH = /^metadata\.(?:(name|namespace|uid)|(labels|annotations)(?:\[['"](.+)['"]\])?)$/;
/** The agent and kubectl write these keys. A render that read them would keep changing, or hold a copy of the App. */
const IGNORED_KEYS = /^(towline\.dev\/|kubectl\.kubernetes\.io\/last-applied-configuration$)/;

export function downwardItemsOf(spec: AppSpec): DownwardItem[] {
  return originsOf(spec).flatMap(({ downwardAPI }) => downwardAPI?.items ?? []);
}

export function needsClusterFacts(spec: AppSpec): boolean {
  return downwardItemsOf(spec).some((item) => (item.kubernetesVersion ?? item.kubernetesAPIs) !== undefined);
}

/** Undefined if the App or the cluster has no such value. */
export function downwardValue(item: DownwardItem, { app, cluster }: RenderRequest): unknown {
  if (item.fieldPath !== undefined) return fieldOf(app.metadata, item.fieldPath);
  if (item.kubernetesVersion !== undefined) return cluster?.version?.replace(/^v/, '');
  if (item.kubernetesAPIs !== undefined) return cluster?.groupVersions?.toSorted();
  return VERSION;
}

export function missingDownwardValue({ fieldPath }: DownwardItem, where: string): Failure {
  const failure = (cause: string, hint: string): Failure => invalidValues('InvalidValues', where, cause, hint);
  if (fieldPath === undefined) {
    const hint = 'Pass --kube-version or --api-versions.';
    return failure('this value comes from a cluster, and there is none to ask', hint);
  }
  if (FIELD_PATH.test(fieldPath))
    return failure(`the App has no ${fieldPath}`, 'Set it on the App, or remove the item.');
  const hint = "Use metadata.name, .namespace, .uid, .labels['key'] or .annotations['key'].";
  return failure(`${fieldPath} cannot be read`, hint);
}

function fieldOf(metadata: ObjectMeta, fieldPath: string): unknown {
  const [, single, map, key] = FIELD_PATH.exec(fieldPath) ?? [];
  if (map === undefined) return single && valueAt(metadata, single);
  if (key !== undefined) return valueAt(metadata, map, key);
  const entries = Object.entries((map === 'labels' ? metadata.labels : metadata.annotations) ?? {});
  return Object.fromEntries(entries.filter(([name]) => !IGNORED_KEYS.test(name)));
}
