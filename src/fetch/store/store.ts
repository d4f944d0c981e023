import { existsSync } from 'node:fs';
import { Sequence, runBlocking } from '../../host/concurrency.ts';
import { codeOf, isEnvironmentFault } from '../../host/environment.ts';
import { cacheFailure, removeFolder } from '../cache-folder.ts';
import { hasReason } from '../problem.ts';
import type { FetchServices, Remote, StoredRevision, Target } from '../shared/remote.ts';
import { retryWaitMs } from '../shared/timing.ts';
import type { FolderNode } from '../tree/nodes.ts';
import { type GitObject, objectPath, readObject } from './objects.ts';
import type { ObjectSource } from './trees.ts';

export interface Checkout extends Pick<StoredRevision, 'commitInfo'> {
  top: FolderNode;
  objects: ObjectSource;
}

/** How many recent revisions are kept even if no App uses them, since a run may still be reading one. */
const RECENT_REVISIONS = 3;
const MAX_HAVES = 16;
const MIN_GC_BYTES = 256 * 1024;
/** A revision that is too large will not shrink, and downloading it again is expensive. */
const TOO_LARGE_RETRY_MS = 3_600_000;

/**
 * The revisions of one remote, stored on disk as git objects for every kind of source. No name from a remote becomes a
 * file name. An object that is missing or damaged when it is read is downloaded again.
 */
export class Store<T extends Target> {
  private readonly dir: string;
  private readonly sequence = new Sequence();
  /** By the target's id, oldest first. */
  private readonly checkouts = new Map<string, Checkout & StoredRevision>();
  private readonly downloads = new Map<string, Promise<Checkout>>();
  private readonly failed = new Map<string, { error: unknown; at: number; times: number }>();
  /** Objects that even a fresh download did not bring: files over the limit. */
  private readonly absent = new Set<string>();
  private wipes = 0;
  private diskBytes = 0;
  private bytesAfterGc = 0;
  private removed = false;

  constructor(
    private readonly remote: Pick<Remote<never, T>, 'download'>,
    private readonly services: FetchServices,
    private readonly idsInUse: () => Set<string | undefined>,
  ) {
    this.dir = services.cache.newPath();
  }

  /** A failed download is retried with a backoff of up to `periodMs`. */
  async checkout(target: T, periodMs = 0): Promise<Checkout> {
    const { id } = target;
    const known = this.checkouts.get(id) ?? this.downloads.get(id);
    if (known) return known;
    const now = performance.now();
    for (const [other, { at }] of this.failed) if (now - at > TOO_LARGE_RETRY_MS) this.failed.delete(other);
    const failed = this.failed.get(id);
    if (failed && (hasReason(failed.error, 'LimitExceeded') || now - failed.at < retryWaitMs(failed.times, periodMs))) {
      throw failed.error;
    }
    this.failed.delete(id);

    const download = this.sequence.run(() => this.add(target));
    this.downloads.set(id, download);
    try {
      return await download;
    } catch (error) {
      this.failed.set(id, { error, at: performance.now(), times: (failed?.times ?? 0) + 1 });
      throw error;
    } finally {
      this.downloads.delete(id);
    }
  }

  remove(): Promise<void> {
    this.removed = true;
    return this.sequence.run(() => this.wipe());
  }

  private async add(target: T): Promise<Checkout> {
    if (this.removed) throw new Error('The source is no longer cached.');
    await this.collectGarbage();
    const haves = [...new Set([...this.checkouts.values()].flatMap(({ commit }) => commit ?? []))].slice(-MAX_HAVES);
    const stored = await this.download(target, haves).catch(async (error: unknown) => {
      // The deltas may be valid and their stored bases damaged, so a full download is tried.
      if (haves.length === 0 || !hasReason(error, 'InvalidDownload')) throw error;
      await this.wipe();
      return this.download(target, []);
    });
    const objects = { scope: this.dir, read: (id: string) => this.read(id, target) };
    const checkout = { ...stored, objects, top: this.services.trees.folder(objects, stored.tree) };
    this.checkouts.set(target.id, checkout);
    return checkout;
  }

  private async download(target: T, haves: readonly string[]): Promise<StoredRevision> {
    const { cache, limits, unpacker } = this.services;
    const gitDir = this.dir;
    const incoming = `${this.dir}/incoming`;
    let files = 0;
    await cache.create(incoming);
    try {
      return await this.remote.download(target, {
        haves,
        newFile: () => `${incoming}/${++files}`,
        unpackPack: (pack) => this.countBytes(unpacker.call('pack', { pack, gitDir, limits })),
        unpackLayers: (layers) => this.countBytes(unpacker.call('layers', { layers, gitDir, limits })),
        read: (id) => this.readStored(id),
      });
    } finally {
      await removeFolder(incoming);
    }
  }

  /** Counts the disk space that unpacking adds. A failure may leave partial objects, so it wipes the store. */
  private async countBytes<R extends { bytes: number }>(unpacking: Promise<R>): Promise<R> {
    try {
      const result = await unpacking;
      if (this.diskBytes === 0) this.bytesAfterGc = result.bytes;
      this.diskBytes += result.bytes;
      return result;
    } catch (error) {
      await this.wipe();
      throw error;
    }
  }

  private async read(id: string, target: T): Promise<GitObject | undefined> {
    for (let rebuilt = false; ;) {
      const { wipes } = this;
      const wasStored = this.checkouts.has(target.id);
      const object = await this.readStored(id);
      if (object || this.absent.has(id)) return object;
      if (wasStored) {
        await this.sequence.run(async () => {
          // The object is not really missing if the store was wiped or the revision collected in the meantime.
          const tree = this.checkouts.get(target.id)?.tree;
          if (this.wipes !== wipes || tree === undefined) return;
          if (!rebuilt) return this.wipe();
          // The remote is to blame only if the rest of its download is there, and nothing of this object.
          if (existsSync(objectPath(this.dir, id)) || !existsSync(objectPath(this.dir, tree))) {
            throw cacheFailure(new Error('it lost a download at once'));
          }
          this.absent.add(id);
        });
        rebuilt = true;
      }
      await this.checkout(target);
    }
  }

  private async readStored(id: string): Promise<GitObject | undefined> {
    try {
      return await runBlocking(() => readObject(this.dir, id));
    } catch (error) {
      // Running out of descriptors or memory does not mean that the file is damaged. A read error may.
      if (isEnvironmentFault(error) && codeOf(error) !== 'EIO') throw cacheFailure(error);
      return undefined;
    }
  }

  /** Drops unused revisions once the store has doubled, which bounds both disk use and the cost of collection. */
  private async collectGarbage(): Promise<void> {
    if (this.diskBytes < Math.max(2 * this.bytesAfterGc, MIN_GC_BYTES)) return;
    const inUse = this.idsInUse();
    for (const id of [...this.checkouts.keys()].slice(0, -RECENT_REVISIONS)) {
      if (!inUse.has(id)) this.checkouts.delete(id);
    }
    // A target's id may be that of an annotated tag.
    const keep = [...this.checkouts].flatMap(([id, { commit }]) => (commit === undefined ? [] : [id, commit]));
    const trees = [...this.checkouts.values()].map(({ tree }) => tree);
    try {
      this.diskBytes = await this.services.unpacker.call('gc', { gitDir: this.dir, keep, trees });
      this.bytesAfterGc = this.diskBytes;
    } catch {
      await this.wipe();
    }
  }

  private async wipe(): Promise<void> {
    this.wipes++;
    this.checkouts.clear();
    this.diskBytes = this.bytesAfterGc = 0;
    await removeFolder(this.dir);
  }
}
