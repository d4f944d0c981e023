import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { chmod, cp, mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { outputOf } from '../run.ts';
import { prepared } from './programs.ts';

/** The `config` of an OCI image. */
export interface ImageConfig {
  Entrypoint?: string[];
  Cmd?: string[];
  Env?: string[];
  User?: string;
  WorkingDir?: string;
}

export interface BusyboxImage {
  /** By their path in the image. All can be read and run by any user. */
  files?: Record<string, string>;
  config?: ImageConfig;
}

/** Busybox and nothing else. It is on the node from the start. */
export const BUSYBOX_IMAGE = 'example.com/busybox:1';
export const CONTAINERD_SOCKET = '/run/towline/containerd.sock';
const PATH = 'PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

/** Writes an image as `docker save` does. Each of `roots` is a folder that becomes a layer. */
export async function saveImage(file: string, name: string, roots: string[], config: ImageConfig): Promise<void> {
  const dir = await mkdtemp(join(tmpdir(), 'towline-image-'));
  try {
    const layers = roots.map((_root, index) => `${index}.tar`);
    const digests = await Promise.all(roots.map((root, index) => packLayer(root, join(dir, `${index}.tar`))));
    const image = {
      os: 'linux',
      architecture: process.arch === 'x64' ? 'amd64' : process.arch,
      config: { ...config, Env: [PATH, ...(config.Env ?? [])] },
      rootfs: { type: 'layers', diff_ids: digests },
    };
    const manifest = [{ Config: 'config.json', RepoTags: [name], Layers: layers }];
    await writeFile(join(dir, 'config.json'), JSON.stringify(image));
    await writeFile(join(dir, 'manifest.json'), JSON.stringify(manifest));
    await outputOf('tar', ['-cf', file, 'manifest.json', 'config.json', ...layers], { cwd: dir });
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

async function packLayer(root: string, file: string): Promise<string> {
  await chmod(root, 0o755);
  await outputOf('tar', ['-cf', file, '--numeric-owner', '--owner=0', '--group=0', '.'], { cwd: root });
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  return `sha256:${hash.digest('hex')}`;
}

/** Puts busybox with all its programs, and a /tmp, into the root folder of an image. */
export async function addBusybox(root: string, busybox: string): Promise<void> {
  await cp(busybox, join(root, 'bin/busybox'));
  const names = (await outputOf(busybox, ['--list'])).trim().split('\n');
  for (const name of names) if (name !== 'busybox') await symlink('busybox', join(root, 'bin', name));
  await mkdir(join(root, 'tmp'));
  await chmod(join(root, 'tmp'), 0o1777);
}

/** Gives the path of the image's archive, which `importImage` and `crane push` take. It lasts as long as the node. */
export async function assembleImage(name: string, { files = {}, config = {} }: BusyboxImage = {}): Promise<string> {
  const root = await mkdtemp(join(tmpdir(), 'towline-root-'));
  await addBusybox(root, prepared().busybox);
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), content, { mode: 0o755 });
  }
  await saveImage(`${root}.tar`, name, [root], config);
  return `${root}.tar`;
}

/** Runs containerd's client, on the images and containers that the kubelet sees. */
export function ctr(...args: string[]): Promise<string> {
  return outputOf('ctr', ['--address', CONTAINERD_SOCKET, '--namespace', 'k8s.io', ...args]);
}

export async function importImage(archive: string): Promise<void> {
  await ctr('images', 'import', archive);
}

/** Puts an image of busybox and these files on the node. Its tag must not be `latest`, which the kubelet always pulls. */
export async function addImage(name: string, image?: BusyboxImage): Promise<string> {
  await importImage(await assembleImage(name, image));
  return name;
}
