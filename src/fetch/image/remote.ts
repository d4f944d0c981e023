import { readFile, writeFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { Failure } from '../../api/failure.ts';
import { RELOCATION_FILE } from '../../api/files.ts';
import { canonicalJson } from '../../api/json.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { identityOf, type Access } from '../net/access.ts';
import { checkDigest, responseTooLarge, saveWithDigest } from '../net/body.ts';
import { withDeadline } from '../net/failures.ts';
import { problem } from '../problem.ts';
import type { RemotePool, SharedRemote } from '../shared/pool.ts';
import {
  resolverOf,
  type Target,
  type RefResolver,
  type Remote,
  type RemoteContext,
  type StoreWriter,
  type StoredRevision,
} from '../shared/remote.ts';
import type { Layer } from '../store/unpack/archive/entry.ts';
import { type VersionSelection, highest } from '../versions.ts';
import { bundleBlobOf, bundleConfigIn, parseBundle, relocationMappingOf } from './bundle.ts';
import { type LayerBlob, MANIFEST_TYPES, imageIn, layersOf, sha256Of } from './manifest.ts';
import { DIGEST } from './reference.ts';
import { Registry } from './registry.ts';
import { jsonOf } from './responses.ts';
import type { RegistryRequest } from './session.ts';
import { newestMatch } from './tag-pattern.ts';
import { listTags } from './tags.ts';

/** The highest tag in a version range, or the newest that a regular expression matches. */
export type TagSelection = VersionSelection | { pattern: string };
export type TagRef = string | TagSelection;

const [NOT_FOUND, NOT_ALLOWED, PRECONDITION_FAILED] = [404, 405, 412];
const MAX_MANIFEST_BYTES = 4 * 2 ** 20;
const MAX_INDEX_DEPTH = 4;
const REQUESTS_AT_ONCE = 4;
const DAMAGED = 'The registry or a proxy has damaged it: push it again.';

export function sharedImageRemote(access: Access, remotes: RemotePool): SharedRemote<TagRef, Target> {
  return remotes.get('oci', identityOf(access), (shared) => new ImageRemote(access, shared));
}

/** `repository` names the tags' owner in messages. */
export async function tagFor(ref: TagRef, tags: readonly string[], repository: string): Promise<string | Failure> {
  if (typeof ref === 'string') return ref;
  return 'pattern' in ref ? newestMatch(tags, ref.pattern, repository) : highest(tags, ref, `${repository} has no tag`);
}

/** One repository of an OCI registry. A target is the digest of a manifest. */
export class ImageRemote implements Remote<TagRef, Target> {
  private readonly registry: Registry;

  constructor(
    private readonly access: Access,
    private readonly context: RemoteContext,
  ) {
    this.registry = new Registry(access, context);
  }

  poll(refs: readonly TagRef[]): Promise<RefResolver<TagRef, Target>> {
    const { throttle, limits, signal } = this.context;
    return throttle.run('poll', async () => {
      const tags = refs.some((ref) => typeof ref !== 'string')
        ? await withDeadline(this.access.url.host, limits.pollMs, signal, (limited) =>
            listTags(this.registry, limits, limited),
          )
        : [];
      const tagOf = await resolverOf(refs, (ref) => tagFor(ref, tags, this.access.url.href));
      const unique = [...new Set(refs.map(tagOf))].filter((tag) => typeof tag === 'string');
      const targets = await mapLimited(unique, REQUESTS_AT_ONCE, (tag) => this.resolve(tag));
      return (ref) => {
        const tag = tagOf(ref);
        return typeof tag === 'string' ? targets[unique.indexOf(tag)] : tag;
      };
    });
  }

  async download({ id }: Target, writer: StoreWriter): Promise<StoredRevision> {
    const { throttle, limits, signal } = this.context;
    const layers = await throttle.run('download', async () => {
      const top = await this.manifest(id);
      const config = bundleConfigIn(top);
      if (config !== undefined) return this.saveBundle(top, await this.manifest(config), writer);
      const blobs = layersOf(await this.imageBelow(top));
      const size = blobs.reduce((sum, blob) => sum + blob.size, 0);
      if (size > limits.downloadBytes) throw responseTooLarge(this.access, limits.downloadBytes);
      return withDeadline(this.access.url.host, limits.downloadMs, signal, (limited) =>
        mapLimited(blobs, REQUESTS_AT_ONCE, (blob) => this.saveLayer(blob, writer.newFile(), limited)),
      );
    });
    return writer.unpackLayers(layers);
  }

  /** Uses HEAD, which public registries do not count as a pull. Falls back to GET if that gives no digest. */
  async resolve(tag: string): Promise<Target | Failure> {
    const request = this.manifestRequest(tag);
    const head: RegistryRequest = { ...request, method: 'HEAD', accept: [NOT_FOUND, NOT_ALLOWED, PRECONDITION_FAILED] };
    const { status, header } = await this.registry.request(head, async (response) => response);
    if (status === NOT_FOUND) {
      const hint = tag === 'latest' ? 'Name a tag or a range of versions.' : 'Check the name and the tag.';
      return problem('VersionNotFound', `${this.access.url.href} has no tag "${tag}"`, hint);
    }
    let id = (status === 200 && header('docker-content-digest')) || '';
    if (!DIGEST.test(id)) id = await this.registry.request(request, async ({ body }) => sha256Of(await buffer(body)));
    return { id, revision: `${tag}@${id}` };
  }

  /** An index may list further indexes. */
  private async imageBelow(manifest: unknown, depth = 0): Promise<unknown> {
    const image = depth < MAX_INDEX_DEPTH ? imageIn(manifest) : undefined;
    return image === undefined ? manifest : this.imageBelow(await this.manifest(image), depth + 1);
  }

  /** Gives a CNAB bundle as the files that `cnab-to-oci pull` would write. Its images stay in the registry. */
  private async saveBundle(index: unknown, config: unknown, writer: StoreWriter): Promise<Layer[]> {
    const { signal } = this.context;
    const blob = bundleBlobOf(config);
    if (blob.size > MAX_MANIFEST_BYTES) throw responseTooLarge(this.access, MAX_MANIFEST_BYTES);
    const bundle = await this.saveLayer(blob, writer.newFile(), signal);
    const mapping = relocationMappingOf(index, await parseBundle(await readFile(bundle.file)), this.access.url);
    if (mapping === undefined) return [bundle];
    const file = writer.newFile();
    await writeFile(file, canonicalJson(mapping));
    return [bundle, { file, name: RELOCATION_FILE }];
  }

  private async manifest(digest: string): Promise<unknown> {
    const bytes = await this.registry.request(this.manifestRequest(digest), ({ body }) => buffer(body));
    const manifest = await jsonOf(bytes, this.access);
    checkDigest('the manifest', sha256Of(bytes), digest, DAMAGED);
    return manifest;
  }

  private manifestRequest(reference: string): RegistryRequest {
    const url = this.registry.urlOf(`manifests/${reference}`);
    const headers = { accept: MANIFEST_TYPES };
    const { limits, signal } = this.context;
    return { url, headers, maxBytes: MAX_MANIFEST_BYTES, deadlineMs: limits.pollMs, signal };
  }

  private async saveLayer({ digest, size, ...layer }: LayerBlob, file: string, signal: AbortSignal): Promise<Layer> {
    const url = this.registry.urlOf(`blobs/${digest}`);
    const request = { url, maxBytes: size, deadlineMs: this.context.limits.downloadMs, signal };
    const found = await this.registry.request(request, ({ body }) => saveWithDigest(body, file));
    checkDigest('a layer', found, digest, DAMAGED);
    return { ...layer, file };
  }
}
