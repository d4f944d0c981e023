// Lists the inputs of a release one by one, so that the next release can tell which of them has changed.
import { createHash } from 'node:crypto';
import { specDigestOf, type App } from '../../api/app.ts';
import { parentMark, type Cause } from '../../api/cause.ts';
import { originOf } from '../../api/definition.ts';
import { digestOf } from '../../api/json.ts';
import type { Key } from '../../api/key.ts';
import { ANNOTATION, annotationOf, jsonAnnotationOf, LABEL, provenOwnerOf } from '../../api/marks.ts';
import type { ReferencedData } from '../../api/references.ts';
import type { AppSpec } from '../../api/spec/app.ts';
import { applyOptionsOf } from '../../api/spec/deploy.ts';
import { inputReferencesOf } from '../../api/spec/secret-uses.ts';
import { fieldOf } from '../../fetch/sources.ts';
import { filesKey } from '../../render/key.ts';
import type { RenderRequest } from '../../render/request.ts';
import type { Trace } from '../../render/trace.ts';
import { pinnableSourcesOf } from '../promotion/sources.ts';
import type { LoadedReferences } from '../services/referenced.ts';
import { ownedValuesOf, type Writer } from './writers.ts';

/** Each takes about 20 bytes of the record. A change to a further input is not named. */
const MAX_INPUTS = 100;

export interface Input {
  /** What is said if it has changed. */
  cause: Cause;
  /** Short keyed digests of what it is, and of its content. */
  id: string;
  version: string;
  /** For a source or a generator, its field in the spec. */
  field?: string;
  /** For a field manager, how many values of the spec it owns. */
  size?: number;
}

type Described = Omit<Input, 'id' | 'version'> & { id?: unknown; version: unknown };

export interface InputFacts extends Pick<RenderRequest, 'sources' | 'generated'> {
  app: App;
  spec: AppSpec;
  writers: readonly Writer[];
  loaded: Pick<LoadedReferences, 'find'>;
  trace: Pick<Trace, 'digestOutside'>;
}

const contentDigests = new WeakMap<ReferencedData, string>();

/** Another key gives other ids, so after a lost key no input counts as changed. */
export async function inputsOf(facts: InputFacts, key: Key): Promise<Input[]> {
  const tagOf = (value: unknown): string => key.keyed(digestOf(value)).slice(-7);
  const described = [...specInputs(facts), ...(await sourceInputs(facts)), ...valueInputs(facts)];
  const inputs = described.slice(0, MAX_INPUTS).map(({ cause, id = cause, version, ...rest }): [string, Input] => {
    const tag = tagOf(id);
    return [tag, { ...rest, cause, id: tag, version: tagOf([id, version]) }];
  });
  return [...new Map(inputs).values()];
}

/** The spec itself, and those who may have changed it. */
function specInputs({ app, spec, writers }: InputFacts): Described[] {
  const { prune, ignoreFields, intoNs, mapNs } = applyOptionsOf(spec);
  const { fetch, values, valuesFrom, template, overlays, defaultNamespace, releaseName, cluster, deploy } = app.spec;
  const deployed = { fetch, values, valuesFrom, template, overlays, defaultNamespace, releaseName, cluster, deploy };
  const inputs: Described[] = [
    { cause: { kind: 'Spec' }, version: [specDigestOf(app.spec), prune, ignoreFields, intoNs, mapNs] },
  ];
  const parent = provenOwnerOf(app)?.replace(/@remote$/, '');
  if (parent !== undefined) {
    const mark = parentMark.safeParse(jsonAnnotationOf(app, ANNOTATION.parent)).data;
    const cause: Cause = { kind: 'Parent', name: parent, ...mark };
    inputs.push({ cause, id: ['Parent', parent], version: annotationOf(app, ANNOTATION.parent) });
  }
  const instance = annotationOf(app, ANNOTATION.instance);
  if (instance !== undefined) {
    const { revision, input } = originOf(app);
    inputs.push({ cause: { kind: 'Definition', name: app.metadata.labels?.[LABEL.definition] }, version: revision });
    inputs.push({ cause: { kind: 'Instance', name: instance }, version: input });
  }
  for (const [manager, owned] of ownedValuesOf(writers, deployed)) {
    inputs.push({ cause: { kind: 'Spec', manager }, version: owned, size: owned.length });
  }
  return inputs;
}

/** A source counts by the files that the App reads, so that a commit elsewhere in its repository is no cause. */
async function sourceInputs({ spec, sources, trace }: InputFacts): Promise<Described[]> {
  const pinnable = pinnableSourcesOf(spec);
  const inputs = sources.map(async (source, index): Promise<Described[]> => {
    const entry = spec.fetch[index];
    if (entry === undefined || entry.inline !== undefined) return [];
    const { revision, commit, root } = source;
    const field = fieldOf(entry, index);
    const place = pinnable.find((other) => other.field === field)?.source ?? entry;
    const cause: Cause = entry.git
      ? { kind: 'Commit', revision, commit }
      : { kind: entry.helmChart ? 'Chart' : 'Artifact', name: entry.helmChart?.name ?? field, revision };
    const version = [await filesKey(source, entry, spec.template ?? []), trace.digestOutside(index)];
    return [{ cause, field, id: [place, root, source.mount], version }];
  });
  return (await Promise.all(inputs)).flat();
}

/** A Secret counts by its content, since a restore or a new label also gives it a new version. */
function valueInputs({ spec, loaded, generated = [] }: InputFacts): Described[] {
  const answers = generated.map(({ field, targetPath, query, digest, image }): Described => ({
    cause: image
      ? { kind: 'Image', name: `${image.repository}:${image.revision}` }
      : { kind: 'Generator', name: targetPath },
    field,
    id: [targetPath, query],
    version: digest,
  }));
  const references = inputReferencesOf(spec).map(({ kind, name }): Described => {
    const found = loaded.find(kind, name);
    return { cause: { kind, name }, version: found && contentDigestOf(found) };
  });
  return [...answers, ...references];
}

function contentDigestOf(referenced: ReferencedData): string {
  const digest =
    contentDigests.get(referenced) ??
    digestOf([...referenced.data].map(([name, bytes]) => [name, createHash('sha256').update(bytes).digest('hex')]));
  contentDigests.set(referenced, digest);
  return digest;
}
