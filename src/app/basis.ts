import { scrypt } from 'node:crypto';
import { promisify } from 'node:util';
import type { FetchedSource } from '../api/files.ts';
import { digestOf } from '../api/json.ts';
import { groupOf, type RenderedObject } from '../api/object.ts';
import { applyOptionsOf } from '../api/spec/deploy.ts';
import type { ApplyContext } from '../apply/context.ts';
import type { ApiResources } from '../kube/discovery.ts';
import type { ClusterEndpoint, RenderRequest } from '../render/request.ts';
import { Trace } from '../render/trace.ts';
import { HelmLookups } from './observe/lookup.ts';

const apiDigests = new WeakMap<ApiResources, string>();

/** All that one render depended on, and whether it still is as it was. */
export class Basis {
  readonly trace = new Trace();
  readonly lookups: HelmLookups;
  /** Set once a tool has seen the cluster. */
  private capabilities: string | undefined;
  private files: { revisions: string; unchanged: boolean };
  private elsewhere = { askedAt: Date.now(), unchanged: true };

  /** `inputs` stands for what is known before rendering: the files under each `subPath`, the values and the spec. */
  constructor(
    readonly inputs: string,
    private readonly roots: string,
    request: RenderRequest,
  ) {
    const { confine } = applyOptionsOf(request.app.spec);
    this.lookups = new HelmLookups(confine && (request.app.spec.defaultNamespace ?? request.app.metadata.namespace));
    this.files = { revisions: revisionsOf(request), unchanged: true };
  }

  /** Something that it depends on can change with nothing to wake the App. */
  get polls(): boolean {
    return this.capabilities !== undefined || this.trace.followsDownloads;
  }

  get secretTexts(): string[] {
    return [...this.trace.secretTexts, ...this.lookups.secretTexts];
  }

  async openCluster(context: ApplyContext): Promise<ClusterEndpoint> {
    this.capabilities ??= await capabilitiesOf(context);
    // Few tools run at once. One that waited its turn with the deploys could wait for a run that waits for it.
    return this.lookups.open(context.client.with({ admit: undefined }));
  }

  async hasSameFiles(sources: readonly FetchedSource[]): Promise<boolean> {
    return (await rootsOf(sources)) === this.roots && this.trace.filesAreUnchanged(sources);
  }

  /** The next `holds` asks again. */
  expire(): void {
    this.elsewhere.askedAt = 0;
  }

  /** Asks the cluster and other hosts at most once in a sync period. */
  async holds(inputs: string, request: RenderRequest, context: ApplyContext): Promise<boolean> {
    if (inputs !== this.inputs) return false;
    const revisions = revisionsOf(request);
    if (revisions !== this.files.revisions) {
      this.files = { revisions, unchanged: await this.trace.filesAreUnchanged(request.sources) };
    }
    if (!this.files.unchanged) return false;
    if (this.capabilities !== undefined && this.capabilities !== (await capabilitiesOf(context))) return false;
    const askedAt = Date.now();
    if (this.polls && askedAt - this.elsewhere.askedAt >= context.syncPeriodMs) {
      const client = context.client.with({ admit: undefined });
      const unchanged = (await this.trace.downloadsAreUnchanged(request)) && (await this.lookups.areUnchanged(client));
      this.elsewhere = { askedAt, unchanged };
    }
    return this.elsewhere.unchanged;
  }

  /**
   * Where a render read more than `inputs` covers, its objects stand for the rest. So a new CRD or a restart makes no
   * new release unless an object changes. The id is published and objects hold secrets, hence a password hash.
   */
  async releaseId(objects: readonly RenderedObject[]): Promise<string> {
    if (this.capabilities === undefined && !this.trace.reachesOutside) return this.inputs;
    const hash = promisify<string, string, number, Buffer>(scrypt);
    return (await hash(digestOf(objects.map(({ manifest }) => manifest)), this.inputs, 16)).toString('hex');
  }
}

/** Stands for the files under each `subPath`. */
export async function rootsOf(sources: readonly FetchedSource[]): Promise<string> {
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
