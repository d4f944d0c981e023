import { createHash } from 'node:crypto';
import { appKey, type AppName } from './app.ts';
import { idOf, objectKey, type KubeObject, type ObjectId } from './object.ts';
import { ARGO_HOOK, HELM_HOOK } from './other-tools/table.ts';

export const FINALIZER = 'towline.dev/teardown';
export const FIELD_MANAGER = 'towline';
/** The field manager of an App's status, finalizer and record. It differs from the one that a parent App applies with. */
export const AGENT_FIELD_MANAGER = 'towline-agent';
/** The field manager of the command line. A parent App leaves its fields alone. */
export const CLI_FIELD_MANAGER = 'towline-cli';
export const INSTALL_FIELD_MANAGER = 'towline-install';

export const LABEL = {
  app: 'towline.dev/app',
  appNamespace: 'towline.dev/app-namespace',
  shard: 'towline.dev/shard',
  cluster: 'towline.dev/cluster',
  storedFor: 'towline.dev/stored-for',
  /** On a Secret that holds the notifications which wait to be sent. */
  outbox: 'towline.dev/outbox',
  /** On a generated CRD, and on the App of an instance. */
  definition: 'towline.dev/definition',
  /** On the Jobs that act on an installation, on the deployed objects that are their inputs, and on its state. */
  installation: 'towline.dev/installation',
} as const;

export const ANNOTATION = {
  identity: 'towline.dev/identity',
  digest: 'towline.dev/digest',
  adopted: 'towline.dev/adopted',
  takenFrom: 'towline.dev/taken-from',
  /** On an object in a remote cluster: see `Owner.origin`. */
  origin: 'towline.dev/origin',
  /** On a deployed object: which entries of the lists and maps that it shares with controllers are whose. */
  shared: 'towline.dev/shared',
  /** On a deployed object: its owner has it from a chart's `crds/`. */
  chartCrd: 'towline.dev/chart-crd',
  /** On a deployed object: a second App has had it from a chart's `crds/`, so it is never deleted. */
  sharedCrd: 'towline.dev/shared-crd',
  /** On a child App, as JSON: the deploy of its parent that last changed it, and the commit that caused that deploy. */
  parent: 'towline.dev/parent-deploy',
  record: 'towline.dev/record',
  /** On an outbox: its App's whole name. */
  outboxOf: 'towline.dev/outbox-of',
  pollRequested: 'towline.dev/poll-requested',
  prune: 'towline.dev/prune',
  replace: 'towline.dev/replace',
  takeFrom: 'towline.dev/take-from',
  wave: 'towline.dev/wave',
  hook: 'towline.dev/hook',
  plan: 'towline.dev/plan',
  /** On a hook or a step that changes an installation: one of `ACTIONS`. */
  action: 'towline.dev/action',
  /** On a step that cannot run as it was rendered: why not. */
  unavailable: 'towline.dev/unavailable',
  /** On an App, the plan that it is asked to run. On a hook or a step, the attempt that made it. */
  run: 'towline.dev/run',
  /** On an App: any new text has its sources polled now. One that starts with `force/` also passes closed windows. */
  sync: 'towline.dev/sync',
  /** On an App: the id of the pending change that may be deployed. */
  approve: 'towline.dev/approve',
  /** On an App: `NUMBER/ANY-NEW-TEXT` returns to that deploy. */
  rollback: 'towline.dev/rollback',
  /** On an App: `ANY-NEW-TEXT` or `ANY-NEW-TEXT/REVISION` promotes by hand. */
  promote: 'towline.dev/promote',
  /** On an App: any new text ends a hold. */
  resume: 'towline.dev/resume',
  /** On a generated CRD: the definition's whole name. */
  definition: 'towline.dev/definition',
  /** On an App: the instance that it deploys. */
  instance: 'towline.dev/instance',
  /** On an instance's App: the App whose mark the instance bears. */
  instanceParent: 'towline.dev/instance-parent',
  /** On an instance's App: the revision of the definition that the App was made from. */
  template: 'towline.dev/template',
  /** On an instance's App: a rollout has updated the App, and waits for the result. */
  rollout: 'towline.dev/rollout',
} as const;

/** An object with one of these annotations is run instead of being deployed. */
export const RUN_MARKS = [ANNOTATION.hook, ANNOTATION.plan, HELM_HOOK, ARGO_HOOK];

export const FORCE_PREFIX = 'force/';

export const PLAN_NAME = /^[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?$/;

export const ACTIONS = ['install', 'upgrade', 'uninstall', 'modify'] as const;
export type Action = (typeof ACTIONS)[number];

/** The name of the ConfigMap in which the agent keeps the state of an installation. */
export function stateNameOf(installation: string): string {
  return `${installation}-state`;
}

/** What the agent puts on a deployed object, and takes off when it releases one. */
export const OWNER_ANNOTATIONS = [
  ANNOTATION.identity,
  ANNOTATION.digest,
  ANNOTATION.adopted,
  ANNOTATION.takenFrom,
  ANNOTATION.origin,
  ANNOTATION.shared,
  ANNOTATION.chartCrd,
  ANNOTATION.parent,
];

export interface Owner extends AppName {
  /** The App lives in another cluster, and so differs from a local App of the same name. */
  remote: boolean;
  /** Tells a remote App from its namesake in another management cluster. */
  origin?: string;
}

const MAX_LABEL_LENGTH = 63;
const HASH_LENGTH = 10;

export function ownerKey(owner: Owner): string {
  return owner.remote ? `${appKey(owner)}@remote` : appKey(owner);
}

export function ownerLabels({ name, namespace }: AppName): Record<string, string> {
  return { [LABEL.app]: fitLabel(name), [LABEL.appNamespace]: namespace };
}

export function ownerSelector(app: AppName): string {
  return Object.entries(ownerLabels(app))
    .map((label) => label.join('='))
    .join(',');
}

export function identityOf(owner: Owner, id: ObjectId): string {
  return `v1;${ownerKey(owner)};${objectKey(id)}`;
}

/** The owner's key, if the object's identity names the object that it sits on. An identity that a controller copied names another. */
export function provenOwnerOf(object: KubeObject): string | undefined {
  const [, owner, key] = /^v1;([^;]+);(.+)$/s.exec(annotationOf(object, ANNOTATION.identity) ?? '') ?? [];
  return key === objectKey(idOf(object)) ? owner : undefined;
}

/** Whether an App of the same name in another management cluster was the last to write the object. */
export function isOfNamesake({ origin }: Owner, object: KubeObject): boolean {
  return origin !== undefined && (annotationOf(object, ANNOTATION.origin) ?? origin) !== origin;
}

export function annotationOf(object: Pick<KubeObject, 'metadata'>, name: string): string | undefined {
  return object.metadata.annotations?.[name];
}

/** Undefined if the annotation is missing, or is no JSON. */
export function jsonAnnotationOf(object: Pick<KubeObject, 'metadata'>, name: string): unknown {
  const text = annotationOf(object, name);
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function withAnnotation(manifest: KubeObject, name: string, value: string): KubeObject {
  return {
    ...manifest,
    metadata: { ...manifest.metadata, annotations: { ...manifest.metadata.annotations, [name]: value } },
  };
}

export function fitLabel(name: string): string {
  if (name.length <= MAX_LABEL_LENGTH) return name;
  const hash = createHash('sha256').update(name).digest('hex').slice(0, HASH_LENGTH);
  return `${name.slice(0, MAX_LABEL_LENGTH - HASH_LENGTH - 1)}-${hash}`;
}
