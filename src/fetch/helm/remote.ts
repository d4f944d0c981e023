import { Failure } from '../../api/failure.ts';
import { digestOf } from '../../api/json.ts';
import { forEachInSlices } from '../../host/concurrency.ts';
import { removeFolder } from '../cache-folder.ts';
import { parseImageReference } from '../image/reference.ts';
import { ImageRemote } from '../image/remote.ts';
import { nearestHint } from '../nearest.ts';
import { type Access, accessForLink, mayCarryCredentials, redirectTarget } from '../net/access.ts';
import { checkDigest } from '../net/body.ts';
import { PolledFile, downloadTo } from '../net/download.ts';
import { problem } from '../problem.ts';
import {
  digestTarget,
  resolverOf,
  type RefResolver,
  type Remote,
  type RemoteContext,
  type StoreWriter,
  type StoredRevision,
  type Target,
} from '../shared/remote.ts';
import { highest } from '../versions.ts';
import type { IndexRow, Release } from './read-index.ts';

export interface ChartRef {
  name: string;
  /** A version or a range. */
  version: string;
}

/** By chart, then by version. */
type ChartIndex = Map<string, Map<string, Release>>;
export type ChartTarget = Target & Release & ChartRef;

/** As helm sends it. GitHub's API, for one, otherwise describes a release's file instead of sending it. */
const ARCHIVE_HEADERS = { accept: 'application/gzip,application/octet-stream' };

/** A registry's tag cannot hold `+`, so Helm writes `_` for it. */
export function tagOf(version: string): string {
  return version.replace('+', '_');
}

async function indexOf(batches: readonly string[]): Promise<ChartIndex> {
  const index: ChartIndex = new Map();
  await forEachInSlices(batches, (batch) => {
    for (const [name, version, release] of JSON.parse(batch) as IndexRow[]) {
      const releases = index.get(name) ?? new Map<string, Release>();
      index.set(name, releases.has(version) ? releases : releases.set(version, release));
    }
  });
  return index;
}

/** A classic Helm repository: an index.yaml, and the archives that it names. */
export class HelmRemote implements Remote<ChartRef, ChartTarget> {
  private readonly indexUrl: URL;
  private readonly index: PolledFile<ChartIndex>;

  /** `query` is that of the repository's URL, such as the signature that a storage account wants. */
  constructor(
    private readonly access: Access,
    private readonly query: string,
    private readonly context: RemoteContext,
  ) {
    const url = (this.indexUrl = new URL(`${access.url.href.replace(/\/+$/, '')}/index.yaml`));
    const source = { url: new URL(query, url), access: { ...access, url }, maxBytes: context.limits.indexBytes };
    this.index = new PolledFile(source, context, async (file) => {
      const read = await context.tasks.run('readIndex', file, url.host);
      await removeFolder(file);
      if ('batches' in read) return indexOf(read.batches);
      const hint = 'Use the URL that helm repo add takes, or oci:// for a registry.';
      throw problem('NotHelmRepository', `${url.href} is no index of a Helm repository: ${read.fault}`, hint);
    });
  }

  async poll(refs: readonly ChartRef[]): Promise<RefResolver<ChartRef, ChartTarget>> {
    const index = await this.index.poll();
    return resolverOf(refs, (ref) => this.choose(index, ref));
  }

  async download(target: ChartTarget, writer: StoreWriter): Promise<StoredRevision> {
    const { url: link, digest, name } = target;
    if (link.startsWith('oci://')) return this.pull(target, writer);
    const url = redirectTarget(this.indexUrl, link);
    // An archive's full URL keeps a query of its own, and the repository's query goes to no other host.
    const hasOwnQuery = url.search !== '' && URL.canParse(link);
    if (this.query && !hasOwnQuery && mayCarryCredentials(this.access.url, url)) url.search = this.query;
    const access = accessForLink(this.access, url);
    const file = writer.newFile();
    const found = await downloadTo(file, url, access, this.context, ARCHIVE_HEADERS);
    const hint =
      'The archive was replaced after the index was made: choose another version, or have the index made again. ' +
      `If you trust the archive, fetch that URL as an http source with subPath ${name}, or commit it to charts/ if it is a dependency.`;
    checkDigest(access.url.href, found, digest ?? found, hint);
    return writer.unpackLayers([{ file, layout: 'chart' }]);
  }

  /** Some repositories serve only an index, whose entries point into an OCI registry. */
  private async pull({ url: link, version }: ChartTarget, writer: StoreWriter): Promise<StoredRevision> {
    const { url, tag = tagOf(version), digest } = parseImageReference(tagOf(link), this.access.ca !== undefined);
    const image = new ImageRemote(accessForLink(this.access, url), this.context);
    const target = digest === undefined ? await image.resolve(tag) : digestTarget(digest);
    if (target instanceof Failure) throw target;
    return image.download(target, writer);
  }

  private async choose(index: ChartIndex, { name, version: constraints }: ChartRef): Promise<ChartTarget | Failure> {
    const { href } = this.access.url;
    const releases = index.get(name);
    if (!releases) {
      const hint = nearestHint([...index.keys()], name) ?? 'Publish it.';
      return problem('ChartNotFound', `${href} has no chart "${name}"`, hint, 'name');
    }
    const subject = `${href} has no version of ${name}`;
    const version = await highest([...releases.keys()], { constraints, among: 'charts' }, subject);
    if (version instanceof Failure) return version;
    const release = releases.get(version) as Release;
    const { digest } = release;
    const revision = digest ? `${version}@${digest}` : version;
    return { ...release, name, version, id: digest ?? digestOf([name, version]), revision };
  }
}
