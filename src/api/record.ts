import { z } from 'zod';
import type { App } from './app.ts';
import { cause } from './cause.ts';
import { Failure } from './failure.ts';
import { adoptedRelease } from './helm-release.ts';
import { ANNOTATION, annotationOf } from './marks.ts';
import { promotionRecord } from './promotion.ts';
import { migrateRecord } from './record-migration.ts';
import { removalsRecord } from './removals.ts';
import { sourceRevision, verified, version } from './verdict.ts';

/** The target of an App that deploys to the cluster that it lives in. */
export const LOCAL_TARGET = 'local';
export const MAX_RENDER_PARTS = 16;

const jobRecord = z.object({
  /** The current release has another manifest for the Job. After a lost key, the digest could not tell that. */
  isOutdated: z.boolean().optional(),
  digest: z.string(),
  /** For a hook or a step of a plan, the attempt that the Job belongs to. */
  attempt: z.string().optional(),
  /** The Job's UID, until the Job has been seen to end. */
  running: z.string().optional(),
  /** Until then: when it was created or first seen, in milliseconds since 1970, and its TTL in seconds. */
  since: z.number().optional(),
  ttl: z.number().optional(),
  /** A resource version from before its creation, until that is known to have happened. */
  createdAfter: z.string().optional(),
  /** When it was first found missing, with its result unknown. */
  missedAt: z.number().optional(),
  failure: z.string().optional(),
});

/** The progress of one plan, or of the hooks of one event such as pre-upgrade. */
const runRecord = z.object({
  name: z.string(),
  /** The hooks or the plan run once for each id. */
  id: z.string(),
  /** Annotates the objects that this attempt creates, to tell them from those of an earlier attempt. */
  attempt: z.string(),
  /** The keys of the objects that have succeeded. */
  done: z.array(z.string()),
  finished: z.boolean().optional(),
  /** For a plan that the agent started by itself, the number of the deploy that it is to verify. */
  ofDeploy: z.int().optional(),
  failure: z.object({ key: z.string(), cause: z.string(), generation: z.number() }).optional(),
});

/** Names the Secrets that hold a render, and proves their content. */
const render = z.object({ digest: z.string(), parts: z.int().min(1).max(MAX_RENDER_PARTS).optional() });

/** One attempt to bring a release into the cluster. */
const deploy = z.object({
  number: z.int(),
  kind: z.enum(['install', 'upgrade', 'rollback']),
  phase: z.enum(['Progressing', 'Deployed', 'Failed']),
  /** For a rollback, the number of the deploy that it returned to. */
  rollbackTo: z.int().optional(),
  /** When the deploy began. */
  time: z.string(),
  /** The timeout counts from here, in milliseconds since 1970. */
  timeoutFrom: z.number(),
  /** Set while the timeout is stopped, for one of the causes that `withTimeout` in app/conclude/ gives. */
  timeoutStoppedAt: z.number().optional(),
  /** The newest revision could not be fetched or rendered when the sources were last consulted. */
  isSourceDown: z.boolean().optional(),
  /** The revision of the sources. */
  revision: z.string(),
  /** The images that `imageTag` chose. */
  images: z.array(z.string()).optional(),
  sources: z.array(sourceRevision).optional(),
  /** Why the deploy began. Causes that a newer Towline knows must not make the record unreadable. */
  causes: z.array(cause).optional().catch(undefined),
  /** `towline promote` let the release through. */
  promotedByHand: z.boolean().optional(),
  /** The release was rendered with `adopt`, and so has the generated values of the Helm releases that it takes over. */
  adopts: z.boolean().optional(),
  /** The id of the release, which an approval names. */
  release: z.string(),
  /** The digest of the spec, from `specDigestOf`. */
  recipe: z.string(),
  /** The digest of the spec and of the versions of the Secrets and ConfigMaps that it names. It needs no key. */
  versions: z.string().optional(),
  /** The digest of the App's files in sources other than inline ones. */
  files: z.string().optional(),
  /** The digest of the files, values and spec. */
  inputs: z.string().optional(),
  /** For an App with generators, `inputs` without their answers. */
  statedInputs: z.string().optional(),
  /** For an App with images, the earlier deploy since which no commit and no change of the spec has changed an object. */
  sameFilesAs: z.int().optional(),
  /** The digest of all else that the render read, such as lookups. */
  externalInputs: z.string().optional(),
  /** From `objectsDigestOf`, for a release with random values or hooks, and for one that is held back. */
  objects: z.string().optional(),
  /** The hooks run once for each value of this digest of the objects. */
  change: z.string().optional(),
  /** Counts releases and rollbacks, as Helm's revision does. */
  releaseRevision: z.int(),
  /** What charts saw as `.Release`. A deploy that reuses an earlier render has that render's values. */
  renderedAs: z.object({ revision: z.int(), isUpgrade: z.boolean() }),
  render: render.optional(),
  /** `rollbackOnFailure` leaves this deploy alone: only its prune failed, or the render to return to cannot be used. */
  cannotRollBack: z.boolean().optional(),
});

/** The release that a rollback keeps from being deployed again. */
const hold = deploy
  .pick({
    revision: true,
    release: true,
    recipe: true,
    files: true,
    inputs: true,
    objects: true,
    images: true,
    sameFilesAs: true,
  })
  .extend({
    /** Why the agent rolled back by itself. */
    failure: z.string().optional(),
    /** The App's UID when `inputs` was taken. */
    uid: z.string().optional(),
    /** The number of the deploy to return to, until the rollback has begun. */
    dueRollback: z.int().optional(),
  });

/** The release that last waited for an approval or a window. Of one from Towline 0.1, only the id is known. */
const pending = deploy.pick({ revision: true, versions: true }).partial().extend({
  id: z.string(),
  /** The id that the release would get under the present key. */
  digest: z.string().optional(),
});

/** The render of the release that waits for approval. It is there to be reviewed, and is never deployed from. */
const pendingRender = z.object({
  id: z.string(),
  /** The digest of what can give the same id another render: the agent's key, and `.Release`. */
  variant: z.string(),
  /** Absent if it is too large, was refused, or gave way to a quota. */
  render: render.optional(),
});

/** The inputs that last gave a release, as `Input` in app/causes/ has them. */
const seenInputs = z.object({
  /** The deploy of that release. */
  number: z.int(),
  /** By id. A field manager's version is followed by a space and its size. */
  versions: z.record(z.string(), z.string()),
  /** By version: who changed a source or the spec, as it was when that change began to wait or to fail. */
  waiting: z.record(z.string(), z.array(cause)).optional().catch(undefined),
});

/** How far a deploy is with being verified. */
const soak = z.object({
  number: z.int(),
  /** The newest revision that gives the deploy's render. */
  version,
  /** Since when the App has been Ready, in milliseconds since 1970. Absent while it is not. */
  since: z.number().optional(),
  /** The last run of `promotion.plan` for this deploy. */
  plan: z
    .object({
      name: z.string(),
      attempt: z.string(),
      deadline: z.number(),
      result: z.enum(['Succeeded', 'Failed']).optional(),
    })
    .optional(),
});

const requestDigests = z.array(z.string()).optional();

const releaseState = z.object({
  /** The newest first. The first is the current deploy. */
  deploys: z.array(deploy).optional(),
  hold: hold.optional(),
  pending: pending.optional(),
  pendingRender: pendingRender.optional(),
  /** The progress of the last hooks of each event, and of the last plan. */
  runs: z.record(z.string(), runRecord).optional(),
  /** Hooks or a plan were given up, and one of their Jobs or Pods may not have ended. */
  hasAbandonedRun: z.boolean().optional(),
  /** For each request annotation, the digests of the values that have been acted on, the newest first. */
  answered: z
    .object({
      sync: requestDigests,
      rollback: requestDigests,
      resume: requestDigests,
      run: requestDigests,
      promote: requestDigests,
    })
    .optional(),
  /** The last rollback request, if it was refused. */
  refusal: z.object({ request: z.string(), message: z.string() }).optional(),
  /** The files that gave objects in the last render: short digests of their paths, joined, and the digest of all files. */
  manifestFiles: z.object({ paths: z.string(), of: z.string() }).optional(),
  seenInputs: seenInputs.optional(),
  /** The id of the release that `sync --force` lets through closed windows. */
  forced: z.string().optional(),
  soak: soak.optional(),
  /** The last deploy that was verified. The status may know of later commits that inherited the verdict. */
  verified: verified.optional(),
  promotion: promotionRecord.optional(),
});

const deployRecord = releaseState.extend({
  version: z.literal(1),
  target: z.string(),
  /** `Owner.origin`, if the target is remote. It is stored so that it outlasts the key that it came from. */
  origin: z.string().optional(),
  /** The inventory: `Kind.group/namespace` for every place that may hold an object of the App. */
  scopes: z.array(z.string()),
  /** Jobs that their TTL may remove, by object key, so that they do not run twice. */
  jobs: z.record(z.string(), jobRecord).optional(),
  /** The digest of the delete hooks that a Secret beside the App holds. */
  deleteHooks: z.string().optional(),
  /** The installations that the App's Jobs have acted on, by `NAMESPACE/NAME`, and whether an install has succeeded. */
  installations: z.record(z.string(), z.boolean()).optional(),
  /** A digest for each `helmTemplate.namespace` whose objects stay where Towline 0.1 put them. */
  formerPlacements: z.array(z.string()).optional(),
  removals: removalsRecord.optional(),
  helmReleases: z.array(adoptedRelease).optional(),
  /** What Towline 0.1 left that is not yet sealed or keyed. */
  unmigrated: z.array(z.enum(['renders', 'hooks'])).optional(),
  /** Teardown has only the account's own rights left to delete. */
  closing: z.boolean().optional(),
});

/** Also takes the records of Towline 0.1, which `migrateRecord` completes. */
const storedRecord = deployRecord.extend({
  deploys: z
    .array(
      deploy
        .partial({ kind: true, phase: true, timeoutFrom: true, releaseRevision: true, renderedAs: true })
        .extend({ succeeded: z.boolean().optional() }),
    )
    .optional(),
  runs: z.record(z.string(), runRecord.extend({ expiring: z.record(z.string(), z.number()).optional() })).optional(),
  handled: z
    .object({ rollback: z.string(), refusal: z.string(), resume: z.string(), force: z.string() })
    .partial()
    .optional(),
});

export type JobRecord = z.output<typeof jobRecord>;
export type RunRecord = z.output<typeof runRecord>;
export type Deploy = z.output<typeof deploy>;
export type HoldRecord = z.output<typeof hold>;
export type PendingRecord = z.output<typeof pending>;
export type Soak = z.output<typeof soak>;
export type ReleaseState = z.output<typeof releaseState>;
export type ManifestFiles = NonNullable<ReleaseState['manifestFiles']>;
export type StoredRecord = z.output<typeof storedRecord>;
/** All that the agent must know of an App after a restart. It is an annotation, because a restore drops status. */
export type DeployRecord = z.output<typeof deployRecord>;

export function hasSucceeded({ deploys = [] }: ReleaseState): boolean {
  return deploys.some(({ phase }) => phase === 'Deployed');
}

export function recordOf(app: App): DeployRecord | undefined {
  const text = annotationOf(app, ANNOTATION.record);
  if (text === undefined) return undefined;
  try {
    return migrateRecord(storedRecord.parse(JSON.parse(text)), app);
  } catch {
    throw new Failure({
      stage: 'spec',
      reason: 'UnreadableRecord',
      where: `annotation ${ANNOTATION.record}`,
      cause: 'it is damaged, or comes from a newer Towline',
      hint: 'Restore it, or remove it to start a new record.',
      terminal: true,
    });
  }
}

/** Each new child of a parent reads the records of all its siblings. */
const records = new WeakMap<App, DeployRecord | undefined>();

/** The record of an App, unless that is missing or damaged. */
export function readableRecordOf(app: App): DeployRecord | undefined {
  try {
    if (!records.has(app)) records.set(app, recordOf(app));
  } catch {
    records.set(app, undefined);
  }
  return records.get(app);
}
