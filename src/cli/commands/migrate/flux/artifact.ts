// Describes the files that Flux makes of a source, as folders of the repositories and registries that they come from.
import { posix } from 'node:path';
import { minimatch } from 'minimatch';
import type { JsonMap } from '../../../../api/json.ts';
import { duration } from '../../../../api/spec/fields.ts';
import { below, cleanPath, joinPath } from '../../../../render/paths.ts';
import type { ConversionContext, Need } from '../draft.ts';
import type { Field } from '../field.ts';
import { SOURCE_GROUP } from './kinds.ts';
import { gitOf, helmRepositoryOf, ociOf, verificationOf, type SecretAt } from './sources.ts';

const MAX_NESTING = 8;
const MAX_SOURCES = 256;
const WILDCARD = /[*?[{]/;

/** The folder `from` of a source, which the artifact has at `at`. */
export interface Mount {
  at: string;
  from: string;
  /** An entry of `fetch`, with no subPath. */
  source: JsonMap;
  /** The source's `spec.ignore`. */
  ignore?: string;
  /** Whether the artifact has this file, by its path in the source. By default it has all. */
  keeps?: (path: string) => boolean;
}

export interface Artifact {
  /** A later mount replaces the files of an earlier one. */
  mounts: Mount[];
  /** Values files that are merged into the file `at`. Their `from` is a file. */
  merges: Mount[];
}

export class MissingSource extends Error {
  constructor(
    readonly kind: string,
    readonly namespace: string | undefined,
    readonly sourceName: string,
  ) {
    super(`the ${kind} ${namespace ? `${namespace}/` : ''}${sourceName} is in none of the files`);
  }
}

/** Reads the sources of one Kustomization or HelmRelease, and gathers what they mean for its App. */
export class Sources {
  readonly needs: Need[] = [];
  syncPeriod: string | undefined;
  isSuspended = false;
  private opened = 0;

  constructor(private readonly context: Pick<ConversionContext, 'namespace' | 'open'>) {}

  /** `namespace` is that of the object that has the reference. */
  open(ref: Field, namespace: string | undefined, kind = ref.at('kind').requiredText()): OpenedSource {
    ref.at('apiVersion').take();
    if (kind === 'Bucket') {
      throw new Error('its source is a Bucket, which an App cannot fetch. Publish the files to git or to a registry.');
    }
    const [name, home] = [ref.at('name').requiredText(), ref.at('namespace').text() ?? namespace];
    if (++this.opened > MAX_SOURCES) throw new Error(`its source is made of more than ${MAX_SOURCES} others`);
    const spec = this.context.open(`${kind}.${SOURCE_GROUP}`, home, name);
    if (spec === undefined) throw new MissingSource(kind, home, name);
    this.follow(spec);
    return { kind, spec, namespace: home };
  }

  /** Takes over whether and how often Flux polls a source. */
  follow(spec: Field): void {
    if (spec.at('suspend').flag()) this.isSuspended = true;
    const interval = duration.safeParse(spec.at('interval').text()).data;
    this.syncPeriod ??= interval;
  }

  secretsIn(namespace: string | undefined): SecretAt {
    return (ref) => {
      const name = ref.at('name').text();
      const isNew = !this.needs.some((need) => need.name === name);
      if (name !== undefined && namespace !== this.context.namespace && isNew) {
        this.needs.push({ kind: 'Secret', name, from: { name, namespace } });
      }
      return name === undefined ? undefined : { name };
    };
  }

  /** The chart that the spec of a HelmChart names in a HelmRepository, as an entry of `fetch`. */
  publishedChart(chart: Field, namespace: string | undefined, repository: OpenedSource): JsonMap {
    const version = chart.at('version').text();
    const helmChart = {
      name: chart.at('chart').requiredText(),
      version: version === '*' ? undefined : version,
      repository: helmRepositoryOf(repository.spec, this.secretsIn(repository.namespace)),
      verification: verificationOf(chart.at('verify'), this.secretsIn(namespace)),
    };
    return { helmChart };
  }

  artifactOf({ kind, spec, namespace }: OpenedSource, depth = 0): Artifact {
    if (depth > MAX_NESTING) throw new Error(`its sources include each other, or are nested over ${MAX_NESTING} deep`);
    const inner = (ref: Field, innerKind?: string): Artifact =>
      this.artifactOf(this.open(ref, namespace, innerKind), depth + 1);
    const whole = (source: JsonMap): Mount => ({ at: '', from: '', source, ignore: spec.at('ignore').text() });
    if (kind === 'OCIRepository') {
      const { source, at } = ociOf(spec, this.secretsIn(namespace), false);
      return { mounts: [{ ...whole(source), at }], merges: [] };
    }
    if (kind === 'GitRepository') {
      const sparse = spec.at('sparseCheckout').items().map(pathIn);
      const keeps = (path: string): boolean => sparse.some((folder) => below(folder, path) !== undefined);
      const own = { ...whole(gitOf(spec, this.secretsIn(namespace))), ...(sparse.length > 0 && { keeps }) };
      const included = spec
        .at('include')
        .items()
        .flatMap((entry) => {
          const to = entry.at('toPath').isSet ? entry.at('toPath') : entry.at('repository', 'name');
          return moved(inner(entry.at('repository'), kind).mounts, pathIn(entry.at('fromPath')), pathIn(to));
        });
      return { mounts: [own, ...included], merges: [] };
    }
    if (kind === 'HelmChart' && depth > 0) {
      const repository = this.open(spec.at('sourceRef'), namespace);
      if (repository.kind !== 'HelmRepository') throw new Error('its ArtifactGenerator copies a chart out of git');
      const at = posix.basename(spec.at('chart').requiredText());
      return { mounts: [{ at, from: '', source: this.publishedChart(spec, namespace, repository) }], merges: [] };
    }
    if (kind !== 'ExternalArtifact') throw new Error(`its source is of the kind ${kind}, which holds no manifests`);
    if (!spec.at('copy').isSet) throw new Error('its source is an ExternalArtifact that no ArtifactGenerator makes');
    const sources = spec.at('sources').take() === undefined ? [] : spec.at('sources').items();
    const opened = new Map<Field, Artifact>();
    const artifact: Artifact = { mounts: [], merges: [] };
    for (const copy of spec.at('copy').items()) {
      const [, alias, from = ''] = /^@([^/]*)\/?(.*)$/s.exec(copy.at('from').requiredText()) ?? [];
      const ref = sources.find((source) => source.at('alias').text() === alias);
      if (ref === undefined) throw new Error(`${copy.at('from').name} names none of the sources`);
      const source = opened.get(ref) ?? inner(ref);
      opened.set(ref, source);
      addCopy(artifact, copy, source.mounts, from);
    }
    return artifact;
  }
}

export interface OpenedSource {
  kind: string;
  spec: Field;
  namespace: string | undefined;
}

/** A path within a source. As in Flux, `..` cannot leave it. */
export function pathIn(field: Field): string {
  return cleanPath(posix.join('/', field.text() ?? '')) ?? '';
}

/** The part of the mounts that lies in the folder `from`, with that folder at `to`. */
export function moved(mounts: readonly Mount[], from: string, to: string): Mount[] {
  return mounts.flatMap((mount) => {
    const [within, above] = [below(mount.at, from), below(from, mount.at)];
    if (within !== undefined) return [{ ...mount, at: to, from: joinPath(mount.from, within) }];
    return above === undefined ? [] : [{ ...mount, at: joinPath(to, above) }];
  });
}

/** One copy of an ArtifactGenerator, which works like `cp -r`. */
function addCopy(artifact: Artifact, copy: Field, mounts: readonly Mount[], from: string): void {
  const written = copy
    .at('to')
    .requiredText()
    .replace(/^@artifact/, '');
  const [to, strategy] = [cleanPath(written) ?? '', copy.at('strategy').text() ?? 'Overwrite'];
  const names = (cleanPath(from) ?? '').split('/');
  const wildcard = names.findIndex((name) => WILDCARD.test(name));
  const isFile = wildcard < 0 && /\.\w+$/.test(from);
  const target = isFile && !written.endsWith('/') ? to : joinPath(to, names.at(-1) ?? '');
  if (strategy === 'Merge' && isFile) return void artifact.merges.push(...moved(mounts, names.join('/'), target));
  if (strategy !== 'Overwrite' || (isFile && posix.basename(target) !== names.at(-1))) {
    return copy.dropAndPause('an App cannot unpack, rename or merge these files');
  }
  const fixed = isFile ? names.length - 1 : wildcard < 0 ? names.length : wildcard;
  const [folder, pattern] = [names.slice(0, fixed).join('/'), names.slice(fixed).join('/') || '**'];
  const at = isFile ? target.replace(/\/?[^/]*$/, '') : wildcard < 0 ? target : to;
  const excluded = copy
    .at('exclude')
    .items()
    .map((one) => one.requiredText());
  for (const mount of moved(mounts, folder, at)) {
    const keeps = (path: string): boolean => {
      const name = joinPath(below(at, mount.at) ?? '', below(mount.from, path) ?? '');
      const matches = (glob: string): boolean =>
        [name, joinPath(folder, name)].some((one) => minimatch(one, glob, { dot: true, matchBase: true }));
      const isChosen = minimatch(name, pattern, { dot: true }) && !excluded.some(matches);
      return below(mount.from, path) !== undefined && isChosen && (mount.keeps?.(path) ?? true);
    };
    artifact.mounts.push(pattern === '**' && excluded.length === 0 ? mount : { ...mount, keeps });
  }
}
