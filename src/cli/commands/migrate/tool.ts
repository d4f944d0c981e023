import type { FileTree } from '../../../api/files.ts';
import type { JsonMap } from '../../../api/json.ts';
import type { KubeObject } from '../../../api/object.ts';
import type { Converter, Draft, ObjectName } from './draft.ts';
import type { Note } from './field.ts';

/** A tool that people move from. */
export interface Tool {
  /** The converters for `migrate -f`, by kind and group. */
  converters: ReadonlyMap<string, Converter>;
  /** Reads a checkout as the tool would. It returns nothing for a checkout that does not use the tool. */
  read(checkout: Checkout): Promise<Conversion[]>;
}

/** An object as a file of the checkout has it, before any kustomization. */
export interface FoundObject {
  object: KubeObject;
  path: string;
}

export interface Checkout {
  /** The working tree, from the top of the repository, without an earlier result of migrate. */
  files: FileTree;
  /** The folder that the command was given, within `files`. Roots are looked for only there. */
  folder: string;
  /** The named objects of every YAML file in `folder` that parses. */
  found: readonly FoundObject[];
  /** The URLs of the git remotes, with origin first and without credentials. */
  remotes: readonly string[];
  /** The branch that is checked out. */
  branch: string | undefined;
  /** Whether a git URL is one of the remotes, which `render` reads from the working tree unless it names another ref. */
  isOwn(url: string): boolean;
  /** The folders of the working tree that are read in place of git and image sources, by URL. A reader may add some. */
  standIns: Map<string, string>;
  /** The files of one entry of `fetch`, or undefined if they cannot be had. */
  open(source: JsonMap): Promise<FileTree | undefined>;
  /**
   * Renders an App, which needs no account. `given` are the Secrets and ConfigMaps that it may read, by name alone.
   * Nothing is decrypted: each value of a SOPS file reads as `ENCRYPTED`.
   */
  render(app: NamedDraft, given?: readonly KubeObject[]): Promise<Render>;
}

export type NamedDraft = Pick<Draft, 'namespace' | 'spec'> & { name: string };

/**
 * `unknown` means that the App may be right, but that a source cannot be reached, or that a Secret or a program
 * is missing here. `failed` means that the agent could not render it either.
 */
export type Render = { state: 'rendered'; objects: KubeObject[] } | { state: 'unknown' | 'failed'; why: string };

/** What became of one thing that deploys. It is skipped if it has a `failure`, and needs an edit if a note pauses. */
export interface Conversion {
  from: ObjectName;
  /** The name of the root that leads to it, such as `production`. Each cluster gets a folder, if there are several. */
  cluster: string;
  /** It is empty if the old object deploys nothing but the old tool's own objects. A note then says so. */
  apps: ConvertedApp[];
  /** Why no App could be made. */
  failure?: string;
  notes: Note[];
}

/** A valid App, but for its account and its dependencies. It may yet get another name and namespace. */
export interface ConvertedApp extends Draft {
  name: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}
