// The Apps that one side of a check leads to: the working tree, or the base.
import type { App } from '../../../api/app.ts';
import type { KubeObject, ObjectId, RenderedObject } from '../../../api/object.ts';
import type { AppSpec } from '../../../api/spec/app.ts';
import type { AppRender } from './render/renders.ts';
import type { Finding, Location } from './report.ts';

/** A rendered object in its namespace, without the agent's marks. Its Secret values are not masked. */
export interface PlacedObject extends RenderedObject, Location {
  id: ObjectId;
  /** From `objectKey`. */
  key: string;
  /** `run` is a hook or a step of a plan. `external` is marked never to be written. Only `deployed` is owned and pruned. */
  role: 'deployed' | 'run' | 'external';
}

/** `file` and `line` say where the App, or its instance, is declared. */
export interface CheckedApp extends Location {
  /** `namespace/name`, after `scope` and a colon if there are several scopes, and before `@` and `home` if it has one. */
  label: string;
  /** As its parent renders it. For an instance of a definition, the backing App. */
  manifest: App;
  /** Undefined if the spec is invalid. */
  spec?: AppSpec;
  instance?: KubeObject;
  /** Undefined for a root, also for one that deploys itself. */
  parent?: CheckedApp;
  /** Names the roots that are taken to share a cluster, by their folder. Apps of two scopes never meet. */
  scope: string;
  /** The cluster that holds the App. Empty for that of its root, else the kubeconfig Secrets that lead there. */
  home: string;
  /** The cluster that it deploys to, in the same form. */
  target: string;
  /** Unless `rendered`, `objects` is empty and a finding says why. The agent deletes nothing of an App that `failed`. */
  outcome: 'rendered' | 'failed' | 'notChecked';
  /** In the order of the render. */
  objects: PlacedObject[];
  /** For a root: what no App deploys and is applied by hand, such as the objects in its file or folder. Roots share it. */
  beside?: PlacedObject[];
  /** Undefined if no render was tried. */
  render?: AppRender;
}

/** An object as a file of the checkout has it. */
export interface Declared extends Required<Location> {
  manifest: KubeObject;
  /** A template or a kustomize patch, which nobody applies as it is. */
  isTemplate?: boolean;
}

export interface Side {
  /** A parent comes before its children. */
  apps: CheckedApp[];
  /** Not masked yet. */
  findings: Finding[];
}

/** What `--sandbox` is given, once both sides are rendered. */
export interface Sides {
  head: Side;
  /** Undefined without `--base`. */
  base?: Side;
  /** Each App of `head` that the base has too, with that App. */
  before: ReadonlyMap<CheckedApp, CheckedApp>;
}

/** A further test of the change. The caller masks the messages of its findings. */
export type Trial = (sides: Sides, signal: AbortSignal) => Promise<Finding[]>;
