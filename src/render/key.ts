import { Failure, type Stage } from '../api/failure.ts';
import type { FetchedSource } from '../api/files.ts';
import { digestOf } from '../api/json.ts';
import { readReference, referencesAt, type References } from '../api/references.ts';
import { GENERATOR_LOGIN } from '../api/spec/secret-uses.ts';
import type { SourceSpec } from '../api/spec/sources.ts';
import type { StepSpec } from '../api/spec/steps.ts';
import { below, cleanPath, joinPath } from './paths.ts';
import { releaseNameOf, type RenderRequest } from './request.ts';
import { downwardItemsOf, downwardValue } from './values/downward.ts';

/** Part of every stored key, so changing it makes every App render again. It does not follow Towline's version. */
const RENDERER = '0.1.0';

/** A digest of a render's inputs. It reads no file and contains no Secret's data. */
export async function renderKey(request: RenderRequest): Promise<string> {
  const { app, sources, generated = [], references } = request;
  const { fetch, template = [], values = {}, valuesFrom = [], overlays } = app.spec;
  return digestOf({
    renderer: RENDERER,
    files: await Promise.all(sources.map((source, index) => filesKey(source, fetch[index], template))),
    patterns: fetch.some(({ include, exclude }) => include ?? exclude)
      ? fetch.map(({ include, exclude }) => ({ include, exclude }))
      : undefined,
    release: releaseNameOf(app),
    template,
    overlays,
    values,
    valuesFrom,
    referenced: [
      ...versionsOf(template, 'spec.template', 'render', references),
      ...versionsOf(valuesFrom, 'spec.valuesFrom', 'values', references),
    ],
    downward: downwardItemsOf(app.spec).map((item) => downwardValue(item, request)),
    generated: generated.length > 0 ? generated.map(({ digest }) => digest) : undefined,
  });
}

/** The versions of the Secrets and ConfigMaps that a field of the App names. A missing one is first noticed here. */
function versionsOf(part: unknown, field: string, stage: Stage, references: References): string[] {
  const inputs = referencesAt(part, field).filter(({ where }) => !GENERATOR_LOGIN.test(where));
  return inputs.map(({ where, ...reference }) => {
    try {
      return readReference(references, reference)?.version ?? 'missing';
    } catch (error) {
      throw error instanceof Failure ? new Failure({ ...error.details, stage, where }) : error;
    }
  });
}

/**
 * A stack's AppDefinitions pin a revision. An old commit can still be fetched, so a git stack's key follows only its
 * files. An old archive or image may be gone, so their key follows the revision.
 */
export async function filesKey(
  source: FetchedSource,
  spec: SourceSpec | undefined,
  steps: readonly StepSpec[],
): Promise<string[]> {
  const { tree, root, mount, revision } = source;
  const stacks = steps.flatMap(({ stack }) => stack ?? []);
  if (stacks.length > 0 && spec?.git === undefined) return [mount, root, revision];
  const readsOnlyStacks = stacks.length > 0 && stacks.length === steps.length;
  const folders = readsOnlyStacks
    ? stacks.flatMap(({ path = mount }) => below(mount, cleanPath(path) ?? '') ?? [])
    : [''];
  return [mount, root, ...(await Promise.all(folders.map((folder) => tree.digest(joinPath(root, folder)))))];
}
