import type { Failure } from '../../api/failure.ts';
import { invalid } from '../errors.ts';

/** What a render could and could not read as objects. It tells a broken manifest from a removed one. */
export interface Reading {
  /** The plain manifests and templates that gave objects. */
  manifests: string[];
  /** What was skipped although it is not empty: a file, or a document that a tool dropped. */
  unrecognised: { path: string; isFile: boolean }[];
  /** The CNAB bundle that runs although the App has no step for it. */
  bundle?: string;
}

export function noLongerManifest(path: string): Failure {
  const hint =
    'Restore the file, and keep it out of any files generator. To prune its objects, delete it or leave it empty.';
  return invalid('InvalidManifest', path, 'this file held objects, and now holds something that is no object', hint);
}

/** For two renders of one source, where nothing is deployed. */
export function refuseBrokenManifests(before: Reading | undefined, after: Reading | undefined): void {
  const held = new Set(before?.manifests);
  const broken = after?.unrecognised.find(({ path }) => held.has(path));
  if (broken !== undefined) throw noLongerManifest(broken.path);
}
