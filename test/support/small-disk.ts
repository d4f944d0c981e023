import { statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from './run.ts';

/**
 * The arguments of `unshare` that run a command with a disk of this size at `dir`. The disk is a tmpfs in a mount
 * namespace of the command's own, which needs no root.
 */
export function withSmallDisk(dir: string, size: string, command: readonly string[]): string[] {
  const script = `mount -t tmpfs -o size=${size} small "$0" && exec "$@"`;
  return ['--map-root-user', '--mount', 'sh', '-c', script, dir, ...command];
}

/** False where a system has no user namespaces, or forbids them. */
export async function canMountSmallDisk(dir: string): Promise<boolean> {
  const result = await run('unshare', withSmallDisk(dir, '4k', ['true'])).catch(() => undefined);
  return result?.code === 0;
}

/** Leaves this many bytes free. Returns the file that takes the rest. */
export function fillDisk(dir: string, freeBytes: number): string {
  const { bavail, bsize } = statfsSync(dir);
  const file = join(dir, 'filler');
  writeFileSync(file, Buffer.alloc(Math.max(0, bavail * bsize - freeBytes)));
  return file;
}
