import { readFile } from 'node:fs/promises';
import { textAt } from '../../api/json.ts';
import { Sequence } from '../../host/concurrency.ts';
import { cacheFailure, removeFolder } from '../cache-folder.ts';
import { hasReason } from '../problem.ts';
import type { FetchServices, Remote, Stored, Target } from '../shared/remote.ts';
import { retryWaitMs } from '../shared/timing.ts';
import type { FolderNode } from '../tree/nodes.ts';
import { type GitObject, decodeObject, objectPath } from './objects.ts';
import type { ObjectSource } from './trees.ts';

export interface Checkout extends Pick<Stored, 'about'> {
  top: FolderNode;
  objects: ObjectSource;
}

/** Revisions that stay although no App is at them, since a run may still be reading one. */
const RECENT_REVISIONS = 3;
const MAX_HAVES = 16;
const SMALLEST_SWEEP_BYTES = 256 * 1024;
/** A revision that is too large stays so, and finding that out again is dear. */
const TOO_LARGE_RETRY_MS = 3_600_000;

/**
 * The revisions of one remote, on disk as git objects whatever they came as. No name from a remote ever becomes a path,
 * and whatever is missing or damaged when it is read is downloaded again.
 */
export class Store<T extends Target> {
  private readonly dir: string;
  private readonly turns = new Sequence();
  /** By the target's id, oldest first. */
  private readonly held = new Map<string, Checkout & Stored>();
  private readonly downloads = new Map<string, Promise<Checkout>>();
  private readonly failed = new Map<string, { error: unknown; at: number; times: number }>();
  /** Objects that even a fresh download did not bring: files over the limit. */
  private readonly absent = new Set<string>();
  private wipes = 0;
  private diskBytes = 0;
  private sweptBytes = 0;
  private removed = false;

  constructor(
    private readonly remote: Pick<Remote<never, T>, 'download'>,
    private readonly services: FetchServices,
    private readonly idsInUse: () => Set<string | undefined>,
  ) {
    this.dir = services.cache.newPlace();
  }

  /** `periodMs` is the longest that the caller accepts an earlier failure for an answer. */
  async checkout(target: T, periodMs = 0): Promise<Checkout> {
    const { id } = target;
    const known = this.held.get(id) ?? this.downloads.get(id);
    if (known) return known;
    const now = performance.now();
    for (const [other, { at }] of this.failed) if (now - at > TOO_LARGE_RETRY_MS) this.failed.delete(other);
    const failed = this.failed.get(id);
    if (failed && (hasReason(failed.error, 'LimitExceeded') || now - failed.at < retryWaitMs(failed.times, periodMs))) {
      throw failed.error;
    }
    this.failed.delete(id);

    const download = this.turns.take(() => this.obtain(target));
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
    return this.turns.take(() => this.wipe());
  }

  private async obtain(target: T): Promise<Checkout> {
    if (this.removed) throw new Error('The source is no longer cached.');
    await this.sweep();
    const haves = [...new Set([...this.held.values()].flatMap(({ commit }) => commit ?? []))].slice(-MAX_HAVES);
    const stored = await this.download(target, haves).catch(async (error: unknown) => {
      // The changes may have been fine, and what they were to be applied to damaged.
      if (haves.length === 0 || !hasReason(error, 'InvalidDownload')) throw error;
      await this.wipe();
      return this.download(target, []);
    });
    const objects = { scope: this.dir, read: (id: string) => this.read(id, target) };
    const checkout = { ...stored, objects, top: this.services.trees.folder(objects, stored.tree) };
    this.held.set(target.id, checkout);
    return checkout;
  }

  private async download(target: T, haves: readonly string[]): Promise<Stored> {
    const { cache, limits, unpacker } = this.services;
    const gitDir = this.dir;
    const incoming = `${this.dir}/incoming`;
    let files = 0;
    await cache.create(incoming);
    try {
      return await this.remote.download(target, {
        haves,
        newFile: () => `${incoming}/${++files}`,
        unpackPack: (pack) => this.account(unpacker.call('pack', { pack, gitDir, limits })),
        unpackLayers: (layers) => this.account(unpacker.call('layers', { layers, gitDir, limits })),
        read: (id) => this.readStored(id),
      });
    } finally {
      await removeFolder(incoming);
    }
  }

  /** Counts the disk space that unpacking adds. A failure may leave partial objects, so it wipes the store. */
  private async account<R extends { bytes: number }>(unpacking: Promise<R>): Promise<R> {
    try {
      const result = await unpacking;
      if (this.diskBytes === 0) this.sweptBytes = result.bytes;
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
      const wasHeld = this.held.has(target.id);
      const object = await this.readStored(id);
      if (object || this.absent.has(id)) return object;
      if (wasHeld) {
        await this.turns.take(async () => {
          // Another reader has wiped the store meanwhile, or the revision was swept: neither shows a fault.
          if (this.wipes !== wipes || !this.held.has(target.id)) return;
          if (rebuilt) this.absent.add(id);
          else await this.wipe();
        });
        rebuilt = true;
      }
      await this.checkout(target);
    }
  }

  private async readStored(id: string): Promise<GitObject | undefined> {
    try {
      return decodeObject(await readFile(objectPath(this.dir, id)), id);
    } catch (error) {
      // These say nothing about the file, and a download would only add to the shortage.
      if (/^E[MN]FILE$|^ENOMEM$/.test(textAt(error, 'code') ?? '')) throw cacheFailure(error);
      return undefined;
    }
  }

  /** Once the store has doubled, drops what no App needs. That bounds both its size and the work of sweeping. */
  private async sweep(): Promise<void> {
    if (this.diskBytes < Math.max(2 * this.sweptBytes, SMALLEST_SWEEP_BYTES)) return;
    const inUse = this.idsInUse();
    for (const id of [...this.held.keys()].slice(0, -RECENT_REVISIONS)) {
      if (!inUse.has(id)) this.held.delete(id);
    }
    // A target's id may be that of an annotated tag.
    const keep = [...this.held].flatMap(([id, { commit }]) => (commit === undefined ? [] : [id, commit]));
    const trees = [...this.held.values()].map(({ tree }) => tree);
    try {
      this.diskBytes = await this.services.unpacker.call('gc', { gitDir: this.dir, keep, trees });
      this.sweptBytes = this.diskBytes;
    } catch {
      await this.wipe();
    }
  }

  private async wipe(): Promise<void> {
    this.wipes++;
    this.held.clear();
    this.diskBytes = this.sweptBytes = 0;
    await removeFolder(this.dir);
  }
}
