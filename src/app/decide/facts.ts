import type { App } from '../../api/app.ts';
import type { FailureDetails } from '../../api/failure.ts';
import type { FetchedSource } from '../../api/files.ts';
import type { Generated } from '../../api/generated.ts';
import type { Deploy, ManifestFiles, PendingRecord } from '../../api/record.ts';
import type { AppSpec } from '../../api/spec/app.ts';
import type { AppStatus, Commit, Pending } from '../../api/status.ts';
import type { SourceRevision } from '../../api/verdict.ts';
import type { Input } from '../causes/inputs.ts';
import type { Writer } from '../causes/writers.ts';
import type { PromotionFacts } from '../promotion/observe.ts';

export interface SourceVersion {
  revision: string;
  commit?: Commit;
  /** The images that `imageTag` chose. */
  images?: string[];
  /** What a later stage of a promotion needs to deploy the same. Undefined if that is not known. */
  sources?: SourceRevision[];
  /** The files at that revision that hold no object. */
  skippedFiles?: readonly string[];
}

/** The release that the newest revision of the sources gives. */
export interface Candidate
  extends
    SourceVersion,
    Pick<
      Deploy,
      'kind' | 'releaseRevision' | 'renderedAs' | 'externalInputs' | 'change' | 'versions' | 'statedInputs'
    > {
  id: string;
  inputs: string;
  /** The same inputs one by one. */
  inputList?: readonly Input[];
  files: string;
  manifestFiles?: ManifestFiles;
  /** See `Deploy.objects`. */
  objects?: string;
  /** What the record keeps of the release, if it needs an approval or a window. */
  pending?: PendingRecord;
  /** The revision of each source. */
  revisions: readonly Pick<FetchedSource, 'revision' | 'defaultBranch'>[];
  /** The current deploy already has this release, so there is nothing to start. */
  isCurrent: boolean;
  /** How the release differs from the current deploy's. */
  describeChanges(): Pick<Pending, 'summary' | 'changes'>;
}

/** The newest revision could not be fetched or rendered. */
export interface SourceFailure extends Partial<SourceVersion> {
  failure: FailureDetails;
  /** What the render read. Undefined if it did not begin. */
  inputList?: readonly Input[];
}

/** All that `decide` and `conclude` know besides the stored state. */
export interface Facts {
  now: number;
  /** Its annotations hold the requests. */
  app: App;
  spec: AppSpec;
  /** Who wrote the App's spec and annotations. */
  writers?: readonly Writer[];
  /** The status that was last published. A restore drops it. */
  status: AppStatus;
  /** What the `approve` annotation stands for, if it names an id that Towline 0.1 gave. */
  keyedApproval?: string;
  /** Undefined if the sources were not consulted: the App is paused or lacks a pin, or a rollback must not wait for them. */
  newest?: Candidate | SourceFailure;
  /** The answers of the App's generators. Undefined if they were not looked up, or one failed. */
  generated?: readonly Generated[];
  /** Undefined if the App has no `promotion.from`. */
  promotion?: PromotionFacts;
  /** The revision that the current deploy is reported as. Undefined if there is no deploy, or its render is lost. */
  current?: SourceVersion;
  /** Why the current deploy's render cannot be used. */
  lostRender?: FailureDetails;
  /** The spec would deploy the current release in another way, such as into another namespace. */
  hasChangedSettings: boolean;
  /** Why the rollback that is newly requested cannot be carried out. */
  rollbackRefusal?: string;
  /** If a rollback is requested or due: what its stored render was made from, or why that render cannot be used. */
  rollback?: SourceVersion | { refusal: string };
  /** A hook of the current deploy that is running, such as `Job shop/migrate`. */
  runningHook?: string;
  /** The agent has not been able to work on the deploy at all times since its last run. */
  wasInterrupted: boolean;
  /** The current deploy's render has yet to be stored. */
  hasUnsavedRender?: boolean;
  /** So has the render of the release that waits for approval. */
  hasUnsavedPending?: boolean;
  /** An input can change with no watch to report it. */
  needsPolling: boolean;
  findApp: (key: string) => App | undefined;
  /** Masks secrets in text that goes into the state. */
  redact(text: string): string;
  /** Masks only the secrets that a render read, as is done in a commit's subject. */
  redactInputs: (text: string) => string;
}

export function haltOf({ spec }: Pick<App, 'spec'>): 'Paused' | 'Canceled' | undefined {
  if (spec.canceled) return 'Canceled';
  return spec.paused ? 'Paused' : undefined;
}

export function candidateOf({ newest }: Facts): Candidate | undefined {
  return newest === undefined || 'failure' in newest ? undefined : newest;
}
