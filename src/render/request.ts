import type { AppName } from '../api/app.ts';
import type { CloudDecrypt } from '../api/cloud.ts';
import type { FetchedSource } from '../api/files.ts';
import type { Generated } from '../api/generated.ts';
import type { JsonMap } from '../api/json.ts';
import type { ObjectMeta, RenderedObject } from '../api/object.ts';
import type { References } from '../api/references.ts';
import type { AppSpec } from '../api/spec/app.ts';
import type { SourceSpec } from '../api/spec/sources.ts';
import type { Difference } from './differences.ts';
import type { Reading } from './manifests/reading.ts';
import type { Layer } from './values/merge.ts';

/** One served version of a CRD. */
export interface CrdKind {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

/** What a chart adds to the discovery documents that helm reads. */
export interface ChartApis {
  /** The kinds that its `crds/` define. */
  crds: readonly CrdKind[];
  /** The words in its files and values that could name a kind. */
  kindNames: ReadonlySet<string>;
}

export interface ClusterEndpoint {
  url: string;
  /** Call this before helm runs. */
  setChartApis(apis: ChartApis): void;
  /** Throws if a request to the cluster failed. helm would ignore that error, or blame the chart. */
  close(): Promise<void>;
}

export interface RenderRequest {
  app: { metadata: ObjectMeta; spec: AppSpec };
  sources: FetchedSource[];
  /** The answers to the App's generators. Required if it has any. */
  generated?: readonly Generated[];
  references: References;
  /** Required if `needsClusterFacts` is true. Without `openCluster`, Helm's capabilities also come from here. */
  cluster?: { version?: string; groupVersions?: string[] };
  /** Opens a read-only API server that acts as the App, for Helm's capabilities and `lookup`. */
  openCluster?: () => Promise<ClusterEndpoint>;
  /** Fetches what a file or a step asks for, such as a chart's dependency. `where` is for a Failure. */
  download: (source: SourceSpec, where: string) => Promise<FetchedSource>;
  /** Missing where no service account can stand for the App, as in `towline render`. */
  decrypt?: CloudDecrypt;
  signal: AbortSignal;
  /** What a chart sees in `.Release`. The default is an install at revision 1. It is no part of the render's key. */
  release?: { revision: number; isUpgrade: boolean };
  /** By a release's `NAMESPACE/NAME`: values that its chart gets in place of the App's. Such a render is never deployed. */
  helmValues?: ReadonlyMap<string, JsonMap>;
  /** Values that override the App's: from the command line, or from a stack instance for one of its directories. */
  overrides?: Layer[];
  /** For the command line: read plain manifests instead of inferring an engine. */
  onlyManifests?: boolean;
}

export interface Rendered {
  objects: RenderedObject[];
  /** Files that might have been manifests but gave no object. */
  skippedFiles: string[];
  reading?: Reading;
  /** The fields that depend on randomness or the clock. */
  varying: Difference[];
  /** Digests of what each varying field was made from, for `isSameRender`. Keep it as secret as the objects. */
  templateDigest?: string;
}

/** What templates see as `app`. */
export function releaseNameOf({ metadata, spec }: RenderRequest['app']): AppName {
  return {
    name: spec.releaseName ?? metadata.name,
    namespace: spec.defaultNamespace ?? spec.cluster?.namespace ?? metadata.namespace ?? 'default',
  };
}
