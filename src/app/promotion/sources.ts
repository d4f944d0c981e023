// What the Apps of a promotion can have in common: git, image and chart sources, and the images of `imageTag`.
import { Failure } from '../../api/failure.ts';
import type { Generated } from '../../api/generated.ts';
import { digestOf } from '../../api/json.ts';
import { repositoryOf } from '../../api/repository-url.ts';
import type { AppSpecInput } from '../../api/spec/app.ts';
import type { GeneratorSpec } from '../../api/spec/generators.ts';
import { generatorsOf } from '../../api/spec/origins.ts';
import type { GitSpec, HelmChartSpec, ImageSpec, SourceSpec } from '../../api/spec/sources.ts';
import type { SourceRevision } from '../../api/verdict.ts';
import { fitsImageTag } from '../../fetch/generators/image-tag.ts';
import { candidatesOf, isCommitId, TAGS } from '../../fetch/git/refs.ts';
import { parseImageReference } from '../../fetch/image/reference.ts';
import type { FetchedRevision } from '../../fetch/source.ts';
import { fieldOf } from '../../fetch/sources.ts';
import { highest, type VersionSelection } from '../../fetch/versions.ts';
import { attempt } from '../../host/attempt.ts';

type Spec = Pick<AppSpecInput, 'fetch' | 'template' | 'valuesFrom'>;
type Revision = Pick<SourceRevision, 'revision' | 'refs'>;

export type SourceEntry = SourceSpec | { imageTag: GeneratorSpec<'imageTag'> };
export type PinnedRevision = SourceRevision & { field: string };

/** One entry of an App's spec that a promotion can pin. */
export interface PinnableSource {
  /** As in `spec.fetch[0].git`. */
  field: string;
  /** See `SourceRevision.source`. */
  source: string;
  entry: SourceEntry;
  /** The entry names a range of versions or one revision, and not even `towline promote` may leave that. */
  hasRange: boolean;
  /** Whether the revision is of the entry's branch or tag, or in its range. */
  accepts: (revision: Revision) => Promise<boolean>;
  /** Whether the App may go on running the revision. Default: `accepts`. */
  keeps?: (revision: Revision) => Promise<boolean>;
  /** The entry with this branch, tag, version, commit or digest in place of its own. */
  naming(name: string): SourceEntry;
}

/** `place` is the same text for each way to spell the repository. */
type Traits = Pick<PinnableSource, 'hasRange' | 'accepts' | 'keeps' | 'naming'> & { place: string[] };

const bySpec = new WeakMap<Spec, PinnableSource[]>();

/** In the order of the spec. An entry whose URL is malformed is left out, since its fetch reports that. */
export function pinnableSourcesOf(spec: Spec): PinnableSource[] {
  const known = bySpec.get(spec);
  if (known !== undefined) return known;
  const entries: { field: string; entry: SourceEntry }[] = [
    ...spec.fetch.map((entry, index) => ({ field: fieldOf(entry, index), entry })),
    ...generatorsOf(spec).flatMap(({ kind, field, spec: imageTag }) =>
      kind === 'imageTag' ? { field, entry: { imageTag } } : [],
    ),
  ];
  const sources = entries.flatMap(({ field, entry }) => {
    const traits = attempt(() => traitsOf(entry));
    return traits ? { ...traits, field, entry, source: digestOf(traits.place).slice(0, 12) } : [];
  });
  bySpec.set(spec, sources);
  return sources;
}

/** The revisions that a later stage can deploy. A pinned one is passed on as the earlier stage gave it. */
export function sourceRevisionsOf(
  spec: Spec,
  fetched: readonly FetchedRevision[],
  generated: readonly Generated[] = [],
  pins: readonly PinnedRevision[] = [],
): SourceRevision[] {
  const found = new Map<string, (Revision & { seen?: number }) | undefined>([
    ...spec.fetch.map((entry, index) => [fieldOf(entry, index), fetched[index]] as const),
    ...generated.map(({ field, image }) => [field, image] as const),
  ]);
  return pinnableSourcesOf(spec).flatMap(({ field, source }) => {
    if (found.get(field) === undefined) return [];
    const { revision = '', seen = 0, refs } = pins.find((pin) => pin.field === field) ?? found.get(field) ?? {};
    return { source, revision, seen, ...(refs && { refs }) };
  });
}

function traitsOf(entry: SourceEntry): Traits | undefined {
  if ('imageTag' in entry) return imageTagTraits(entry.imageTag);
  if (entry.git) return gitTraits(entry.git);
  if (entry.image) return imageTraits(entry.image);
  return entry.helmChart && chartTraits(entry.helmChart);
}

function gitTraits(git: GitSpec): Traits {
  const { url, ref = 'HEAD', refSelection } = git;
  const accepts = async ({ revision, refs = [] }: Revision): Promise<boolean> => {
    if (isCommitId(ref)) return revision === ref.toLowerCase();
    if (!refSelection) return candidatesOf(ref).some((name) => refs.includes(name));
    const tag = refs.find((name) => name.startsWith(TAGS));
    return tag !== undefined && isInRange(tag.slice(TAGS.length), refSelection.semver);
  };
  return {
    // A host serves SSH and HTTPS on different ports.
    place: ['git', repositoryOf(url, { anyPort: true })],
    hasRange: isCommitId(ref),
    accepts,
    // A commit that was named by its id is on no known branch.
    keeps: async (deployed) => (deployed.refs === undefined && !isCommitId(ref)) || accepts(deployed),
    naming: (name) => ({ git: { ...git, ref: name } }),
  };
}

function imageTraits(image: ImageSpec): Traits {
  const { tag = 'latest', digest } = parseImageReference(image.url, false);
  const { tagSelection } = image;
  const repository = image.url.trim().replace(/(:[\w.-]+)?(@.*)?$/, '');
  return {
    place: placeInRegistry(image.url),
    hasRange: (tagSelection ?? digest) !== undefined,
    async accepts({ revision }) {
      if (digest !== undefined) return revision.endsWith(digest);
      return tagSelection ? isInRange(nameIn(revision), tagSelection.semver) : nameIn(revision) === tag;
    },
    naming: (name) => ({
      image: { ...image, url: `${repository}${name.includes(':') ? '@' : ':'}${name}`, tagSelection: undefined },
    }),
  };
}

function chartTraits(chart: HelmChartSpec): Traits {
  const { name, version: constraints = '' } = chart;
  const url = chart.repository.url.trim().replace(/\/*(\?.*)?$/, '');
  const isInRegistry = url.startsWith('oci://');
  return {
    place: isInRegistry ? placeInRegistry(`${url}/${name}`) : ['helm', repositoryOf(url), name],
    hasRange: true,
    accepts: ({ revision }) =>
      isInRange(nameIn(revision), { constraints, among: isInRegistry ? 'chartTags' : 'charts' }),
    naming: (version) => ({ helmChart: { ...chart, version } }),
  };
}

function imageTagTraits(spec: GeneratorSpec<'imageTag'>): Traits {
  return {
    place: placeInRegistry(spec.url),
    hasRange: true,
    accepts: ({ revision }) => fitsImageTag(spec, nameIn(revision)),
    naming: (tag) => ({ imageTag: { ...spec, semver: undefined, pattern: `^${tag.replace(/[^\w-]/g, '\\$&')}$` } }),
  };
}

function placeInRegistry(image: string): string[] {
  const { host, pathname } = parseImageReference(image, false).url;
  return ['oci', host + pathname];
}

/** The tag or version in `NAME@DIGEST`. */
export function nameIn(revision: string): string {
  return revision.replace(/@sha256:.*/s, '');
}

async function isInRange(name: string, range: VersionSelection): Promise<boolean> {
  return !((await highest([name], range, '')) instanceof Failure);
}
