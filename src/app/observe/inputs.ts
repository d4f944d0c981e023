import { scrypt } from 'node:crypto';
import { promisify } from 'node:util';
import type { FetchedSource } from '../../api/files.ts';
import { digestOf } from '../../api/json.ts';
import { type Key } from '../../api/key.ts';
import { ownerKey } from '../../api/marks.ts';
import { groupOf } from '../../api/object.ts';
import type { AppSpec } from '../../api/spec/app.ts';
import type { ApplyContext } from '../../apply/context.ts';
import type { Release } from '../../apply/release.ts';
import { digestInSlices } from '../../host/json-slices.ts';
import type { ApiResources } from '../../kube/discovery.ts';
import { withoutVarying } from '../../render/differences.ts';
import { renderKey } from '../../render/renderer.ts';
import type { ClusterEndpoint, RenderRequest } from '../../render/request.ts';
import { Trace } from '../../render/trace.ts';
import { LookupLog, type OwnLookups } from './lookup-log.ts';
import { getAsLookup, openLookupServer } from './lookup-server.ts';
import type { RenderJob } from './render-release.ts';

/** These fields of a spec have no bearing on what is deployed. */
const NOT_INPUTS = new Set<string>([
  'paused',
  'canceled',
  'syncPeriod',
  'noopDelete',
  'windows',
  'approval',
  'promotion',
  'descriptor',
  'notifications',
] satisfies (keyof AppSpec)[]);

const apiDigests = new WeakMap<ApiResources, string>();

/** All that one render read, and the means to tell whether it has changed since. */
export class RenderInputs {
  /** The keyed form of `inputsDigestOf`. */
  readonly digest: string;
  readonly trace = new Trace();
  readonly lookups: LookupLog;
  private readonly key: Key;
  private readonly unkeyedDigest: string;
  private readonly filesDigest: string;
  private readonly confinedTo: string | undefined;
  /** The digest of the cluster's version and APIs, if a chart has seen them. */
  private capabilities: string | undefined;
  private files: { revisions: string; unchanged: boolean };
  private polled = { at: Date.now(), unchanged: true };

  constructor({ key, digest, filesDigest, request, context, placement }: RenderJob, replayed?: OwnLookups) {
    this.key = key;
    this.unkeyedDigest = digest;
    this.digest = key.keyed(digest);
    this.filesDigest = filesDigest;
    this.lookups = new LookupLog(ownerKey(context.owner), replayed);
    this.confinedTo = context.options.confine && placement.defaultNamespace;
    this.files = { revisions: revisionsOf(request), unchanged: true };
  }

  /** An input can change with no watch to report it. */
  get needsPolling(): boolean {
    return this.capabilities !== undefined || this.trace.followsDownloads;
  }

  get secretTexts(): string[] {
    return [...this.trace.secretTexts, ...this.lookups.secretTexts];
  }

  /** The render read more than `digest` covers. */
  private get hasExternalInputs(): boolean {
    return this.capabilities !== undefined || this.trace.reachesOutside;
  }

  async openCluster(context: ApplyContext): Promise<ClusterEndpoint> {
    this.capabilities ??= await capabilitiesOf(context);
    // Lookups skip the API queue, or they could deadlock with a run that waits for a tool.
    return openLookupServer(context.client.with({ admit: undefined }), this.lookups, this.confinedTo);
  }

  async hasSameFiles(sources: readonly FetchedSource[]): Promise<boolean> {
    return (await filesDigestOf(sources)) === this.filesDigest && this.trace.filesAreUnchanged(sources);
  }

  /** Has the next `isUpToDate` repeat the lookups and downloads. */
  expire(): void {
    this.polled.at = 0;
  }

  /** Repeats the lookups and downloads at most once in a sync period. */
  async isUpToDate(digest: string, request: RenderRequest, context: ApplyContext): Promise<boolean> {
    if (digest !== this.unkeyedDigest) return false;
    const revisions = revisionsOf(request);
    if (revisions !== this.files.revisions) {
      this.files = { revisions, unchanged: await this.trace.filesAreUnchanged(request.sources) };
    }
    if (!this.files.unchanged) return false;
    if (this.capabilities !== undefined && this.capabilities !== (await capabilitiesOf(context))) return false;
    const at = Date.now();
    if (this.needsPolling && at - this.polled.at >= context.syncPeriodMs) {
      const unchanged =
        (await this.trace.downloadsAreUnchanged(request)) && (await this.areLookupsUnchanged(context, false));
      this.polled = { at, unchanged };
    }
    return this.polled.unchanged;
  }

  areLookupsUnchanged(context: ApplyContext, withOwn: boolean): Promise<boolean> {
    const client = context.client.with({ admit: undefined });
    return this.lookups.areUnchanged((path) => getAsLookup(client, path), withOwn);
  }

  /** The digest of the cluster's capabilities, the lookups, the downloads and the files outside each `subPath`. */
  get externalDigest(): string | undefined {
    if (!this.hasExternalInputs) return undefined;
    return this.key.keyed(digestOf([this.capabilities, this.trace.digest, this.lookups.digests]));
  }

  /** The id derives from the objects and not from the external inputs, so that an approval outlasts a restart or an unrelated CRD. */
  async releaseId(rendered: Pick<Release, 'objects' | 'varying'>): Promise<string> {
    if (!this.hasExternalInputs) return this.digest;
    return this.key.keyed(await digestInSlices([this.unkeyedDigest, withoutVarying(rendered)]));
  }

  /** The keyed form of the id that Towline 0.1 gave these objects. That was a slow hash, for want of a key. */
  async formerIdOf({ objects }: Pick<Release, 'objects'>): Promise<string> {
    if (!this.hasExternalInputs) return this.digest;
    const digest = await digestInSlices(objects.map(({ manifest }) => manifest));
    const hash = await promisify<string, string, number, Buffer>(scrypt)(digest, this.unkeyedDigest, 16);
    return this.key.keyed(hash.toString('hex'));
  }
}

/** The digest of what is known before rendering: the files under each `subPath`, the values and the spec. */
export async function inputsDigestOf(request: RenderRequest, spec: AppSpec): Promise<string> {
  const fields = Object.fromEntries(Object.entries(spec).filter(([field]) => !NOT_INPUTS.has(field)));
  return digestOf([await renderKey(request), fields]);
}

/** The same without the files and the generators' answers. It covers Secrets only by their versions, so with a revision it stands in for a lost key. */
export async function versionsDigestOf(request: RenderRequest, spec: AppSpec): Promise<string> {
  return (await inputsDigestOf({ ...request, sources: [], generated: [] }, spec)).slice(0, 12);
}

/** The digest of the files under each `subPath`. */
export async function filesDigestOf(sources: readonly FetchedSource[]): Promise<string> {
  return (await Promise.all(sources.map(({ tree, root }) => tree.digest(root)))).join();
}

function revisionsOf({ sources }: RenderRequest): string {
  return sources.map(({ revision }) => revision).join();
}

async function capabilitiesOf({ cluster: { discovery }, syncPeriodMs }: ApplyContext): Promise<string> {
  const apis = await discovery.apis(syncPeriodMs);
  if (!apiDigests.has(apis)) {
    const kinds = apis.preferredVersions().flatMap(({ apiVersion, kind }) => {
      const versions = apis.versionsOf({ group: groupOf(apiVersion), kind });
      return versions.map((served) => `${served.apiVersion}/${kind}`);
    });
    apiDigests.set(apis, digestOf([...apis.groupVersions, ...kinds].sort()));
  }
  return `${await discovery.version(syncPeriodMs)} ${apiDigests.get(apis)}`;
}
