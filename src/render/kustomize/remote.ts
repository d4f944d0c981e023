import { posix } from 'node:path';
import { Failure } from '../../api/failure.ts';
import { secretRefFor } from '../credentials.ts';
import type { StepContext } from '../engine.ts';
import { invalid } from '../errors.ts';
import { type Location, cleanPath, isManifestName, joinPath } from '../paths.ts';

const REMOTE = /^(git::)?([a-z][a-z0-9+.-]*:\/\/|[a-z][a-z0-9-]*@[^/]+[:/]|github\.com[:/])/i;
const HOST_AND_PATH = /^([a-z]+:\/\/[^/]+\/|[^/:]+[:/])(.*)$/is;
/** Where the repository ends and the folder begins, in kustomize's order of preference. */
const SPLITS = [/^(.*?_git\/[^/]*)(.*)$/s, /^(.*?)\/\/(.*)$/s, /^(.*?\.git)(\/.*|)$/s, /^([^/]+\/[^/]+)(.*)$/s];
const GIT_MARKS = /[^:]\/\/|\.git([/?]|$)|\/_git\/|[?&](ref|version)=/;

export interface RemoteBase {
  url: string;
  ref: string | undefined;
  folder: string;
}

export function isRemote(reference: string): boolean {
  return REMOTE.test(reference);
}

/** Parses the forms that kustomize accepts, such as `github.com/org/repo/folder?ref=v1`. */
export function parseRemoteBase(reference: string): RemoteBase | undefined {
  const [address = '', query] = reference.replace(/^git::/i, '').split('?');
  const normal = address.replace(/^github\.com[:/]/i, 'https://github.com/').replace(/^([^/:@]+@[^/:]+)\//, '$1:');
  const [, host = '', path = ''] = HOST_AND_PATH.exec(normal) ?? [];
  const [, repository, below = ''] = SPLITS.map((split) => split.exec(path)).find(Boolean) ?? [];
  const folder = cleanPath(below);
  if (!repository || folder === undefined) return undefined;
  const parameters = new URLSearchParams(query);
  return { url: host + repository, ref: parameters.get('ref') || parameters.get('version') || undefined, folder };
}

/** Downloads a resource or a base. As in kustomize, an ambiguous URL is tried as a repository and then as a file. */
export async function downloadBase(context: StepContext, reference: string, where: string): Promise<Location> {
  const isHttp = /^https?:\/\//i.test(reference);
  if (isHttp && isManifestName(reference.replace(/\?.*/s, ''))) return downloadFile(context, reference, where);
  return downloadRepository(context, reference, where).catch((error: unknown) => {
    if (!isHttp || GIT_MARKS.test(reference) || !(error instanceof Failure)) throw error;
    return downloadFile(context, reference, where).catch(() => Promise.reject(error));
  });
}

export async function downloadFile({ trace, request }: StepContext, url: string, where: string): Promise<Location> {
  const http = { url, secretRef: secretRefFor(url, request, 'http') };
  const source = await trace.download({ source: { http }, where, pinned: false }, posix.dirname(url), request);
  const [name, ...others] = await source.tree.list(source.root);
  if (name !== undefined && others.length === 0) return { source, path: joinPath(source.root, name) };
  throw invalid('InvalidKustomization', where, `${url} is not a single file`);
}

async function downloadRepository(context: StepContext, reference: string, where: string): Promise<Location> {
  const { trace, request } = context;
  const base = parseRemoteBase(reference);
  if (base === undefined) {
    const hint = 'Write it as https://host/org/repo//folder?ref=v1.';
    throw invalid('InvalidKustomization', where, `${reference} names no folder of a repository`, hint);
  }
  const { url, ref, folder } = base;
  const git = { url, ref, secretRef: secretRefFor(url, request, 'git') };
  const pinned = /^[0-9a-f]{40}$/.test(ref ?? '');
  return { source: await trace.download({ source: { git }, where, pinned }, `${url}/`, request), path: folder };
}
