// Finds the revisions that a `towline promote` request names.
import { describeFailure, Failure } from '../../api/failure.ts';
import type { Pin, PromotedRevision } from '../../api/promotion.ts';
import type { SourceRevision } from '../../api/verdict.ts';
import { namesRevision } from '../../api/wording.ts';
import { orFailure } from '../../fetch/problem.ts';
import { fieldOf } from '../../fetch/sources.ts';
import type { Access } from '../observe/access.ts';
import { referencesOf } from '../observe/references.ts';
import type { Run } from '../run.ts';
import { nameIn, type PinnableSource, type SourceEntry } from './sources.ts';
import type { Standing } from './standing.ts';

const MAX_REVISION_LENGTH = 4096;

export type PromoteAnswer = { promoted: PromotedRevision[] } | { refusal: string };

/**
 * Without `text`, the newest revision of each pinned source. Otherwise `text` has a part for each entry of `spec.fetch`,
 * as `appliedRevision` has, or else each part goes to the first pinned source that has such a revision.
 */
export async function resolvePromote(
  run: Run,
  access: Access,
  standings: readonly Standing[],
  text: string | undefined,
): Promise<PromoteAnswer> {
  const { fetch } = access.spec;
  const promoted: PromotedRevision[] = [];
  try {
    if (text === undefined) {
      for (const standing of standings) promoted.push(await promote(run, access, standing));
      return { promoted };
    }
    if (text.length > MAX_REVISION_LENGTH)
      return { refusal: `the revision has more than ${MAX_REVISION_LENGTH} characters` };
    const parts = text.split(',').map((part) => part.trim());
    if (parts.includes('') || parts.length > fetch.length + standings.length) {
      return { refusal: `${JSON.stringify(text)} is no revision of the App's sources` };
    }
    const fields = parts.length > 1 && parts.length === fetch.length ? fetch.map(fieldOf) : undefined;
    for (const [index, part] of parts.entries()) {
      const open = standings.filter(({ own: { field } }) =>
        fields ? field === fields[index] : !promoted.some((other) => other.field === field),
      );
      if (open.length > 0) promoted.push(await promoteFirst(run, access, open, part));
      else if (!fields) return { refusal: 'it names more revisions than the App has pinned sources' };
    }
    return { promoted };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { refusal: describeFailure(error.details) };
  }
}

async function promoteFirst(
  run: Run,
  access: Access,
  standings: readonly Standing[],
  text: string,
): Promise<PromotedRevision> {
  const causes: string[] = [];
  for (const standing of standings) {
    const result = await orFailure(promote(run, access, standing, text));
    if (!(result instanceof Failure)) return result;
    if (standings.length === 1) throw result;
    causes.push([result.details.where, result.details.cause].filter(Boolean).join(': '));
  }
  throw new Failure({ stage: 'fetch', reason: 'RefNotFound', cause: causes.join('; ') });
}

async function promote(run: Run, access: Access, standing: Standing, text?: string): Promise<PromotedRevision> {
  const { own, offered, deployed } = standing;
  const time = Date.now();
  // A broken head is a reason to promote another revision, so it must not stand in the way.
  const newest = await orFailure(lookUp(run, access, own, own.entry));
  const head = newest instanceof Failure ? undefined : newest;
  const chosen = text === undefined ? newest : await revisionNamed(run, access, standing, text, head);
  if (chosen instanceof Failure) throw chosen;
  const passedOver = [...new Set([offered, deployed].flatMap((other) => other?.revision ?? []))];
  return { ...chosen, field: own.field, time, head: head?.revision ?? '', passedOver };
}

async function revisionNamed(
  run: Run,
  access: Access,
  { own, verdicts, deployed }: Standing,
  text: string,
  head: SourceRevision | undefined,
): Promise<SourceRevision> {
  const { deploys = [] } = access.target.store.record;
  const known = [head, ...verdicts.map(({ found }) => found), deployed, ...deploys.flatMap(({ sources }) => sources)];
  const knownAs = (name: string): SourceRevision | undefined =>
    known.find((other) => other?.source === own.source && namesRevision(name, other.revision));
  // Statuses show commits and digests shortened, which no host resolves.
  const shown = [
    ...(run.cache.status.latest.history ?? []),
    ...verdicts.flatMap(({ stage }) => stage.verification ?? []),
  ];
  const name = shown.flatMap(({ revision }) => revision.split(',')).find((full) => namesRevision(text, full)) ?? text;
  const pin = knownAs(name);
  const found = await lookUp(run, access, own, pin ? own.entry : own.naming(nameIn(name)), pin);
  const refuse = (cause: string): Failure =>
    new Failure({ stage: 'fetch', reason: 'VersionNotFound', where: own.field, cause });
  if (nameIn(name) !== name && !namesRevision(name, found.revision)) {
    throw refuse(`${nameIn(name)} is now ${found.revision}`);
  }
  if (own.hasRange && !(await own.accepts(found))) throw refuse(`${text} is not among the versions that it allows`);
  // Later stages do not follow to a revision whose age nobody knows.
  return knownAs(found.revision) ?? { ...found, seen: deployed?.seen ?? 0 };
}

/** Fetches a revision once, which also checks its signature. */
async function lookUp(
  run: Run,
  access: Access,
  { field, source }: PinnableSource,
  entry: SourceEntry,
  pin?: Omit<Pin, 'field'>,
): Promise<SourceRevision> {
  const { services, signal } = run;
  const references = referencesOf(run, access, 'fetch');
  const request = {
    references,
    cloud: access.cloud,
    signal,
    until: run.ended.signal,
    pins: pin && [{ ...pin, field }],
  };
  if (!('imageTag' in entry)) {
    const { revision, seen = 0, refs } = await services.sources.fetchOne({ ...request, source: entry, where: field });
    return { source, revision, seen, refs };
  }
  const generators = [{ kind: 'imageTag', spec: entry.imageTag, field } as const];
  const [answer] = await services.sources.generate({
    ...request,
    generators,
    repository: undefined,
    clusterSecrets: [],
  });
  return { source, revision: answer?.image?.revision ?? '', seen: answer?.image?.seen ?? 0 };
}
