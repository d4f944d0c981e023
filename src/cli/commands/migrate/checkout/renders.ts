import { Failure, messageOf } from '../../../../api/failure.ts';
import type { FileTree } from '../../../../api/files.ts';
import { digestOf, listAt, textAt, valueAt, type JsonMap } from '../../../../api/json.ts';
import type { KubeObject, RenderedObject } from '../../../../api/object.ts';
import type { References } from '../../../../api/references.ts';
import { parseAppSpec, type AppSpec } from '../../../../api/spec/app.ts';
import type { GitSpec } from '../../../../api/spec/sources.ts';
import type { StepSpec } from '../../../../api/spec/steps.ts';
import { redactor } from '../../../../apply/redact.ts';
import { hasReason } from '../../../../fetch/problem.ts';
import { releaseNameOf } from '../../../../render/request.ts';
import { Trace } from '../../../../render/trace.ts';
import { referencesAmong } from '../../../local/app.ts';
import { isAtOtherRef, isRemoteOf, readFromCheckout, type Checkout as WorkingTree } from '../../../local/checkout.ts';
import { mayLackAnswer } from '../../../local/cluster-questions.ts';
import type { LocalRenderer, LocalRequest } from '../../../local/renderer.ts';
import { fetchSources, treeAt, type Downloader } from '../../../local/sources.ts';
import type { NamedDraft, Render } from '../tool.ts';
import { questionsOfChartsIn, type ChartQuestions } from './chart-questions.ts';
import { withoutCiphertext } from './ciphertext.ts';
import { sparingDownloader } from './downloads.ts';

/** A render that fails for one of these reasons may succeed in the agent, which has the cluster and its own limits. */
const MISSING_HERE = ['ReferenceNotFound', 'ToolNotFound', 'StillEncrypted', 'OutOfMemory', 'RenderTimeout'];
/** The agent would get the same answer from a source. Any other may be for want of a route or a login. */
const WRONG_SOURCE =
  /^(PathNotFound|PathClash|LimitExceeded|Invalid(Source|Url|Ref|Constraint|Path|Link|Glob)|UnsupportedUrl)$/;

type Outcome =
  | Exclude<Render, { state: 'rendered' }>
  | { state: 'rendered'; spec: AppSpec; objects: RenderedObject[]; releases: string[] };
/** `releases` are the namespaces of its Helm releases. `questions` has an entry for each chart that the render got to. */
export type Attempt = Outcome & { questions: ChartQuestions[] };
export type Circumstances = Pick<LocalRequest, 'cluster' | 'release'>;

/** Renders drafts with no cluster and no keys. The checkout's own repository is read from the working tree. */
export class Renders {
  /** The folders of the working tree that are read in place of other sources, by URL. */
  readonly standIns = new Map<string, string>();
  private readonly attempts = new Map<string, Promise<Attempt>>();
  private readonly remote: Downloader;

  constructor(
    private readonly renderer: LocalRenderer,
    private readonly checkout: WorkingTree,
    /** The id of the commit that is checked out, and its tags. */
    private readonly head: readonly string[],
  ) {
    this.remote = sparingDownloader(renderer.downloader);
  }

  readonly download: Downloader = async (source, where) => {
    const { git, image } = source;
    const folder = git && this.isCheckedOut(git) ? '' : this.standIns.get((git ?? image)?.url ?? '');
    const fetched = await (folder === undefined
      ? this.remote(source, where)
      : readFromCheckout(
          folder ? { tree: treeAt(this.checkout.tree, folder) } : this.checkout,
          git ?? image ?? {},
          where,
        ));
    return { ...fetched, tree: withoutCiphertext(fetched.tree) };
  };

  async open(source: JsonMap): Promise<FileTree | undefined> {
    try {
      const [fetched] = await fetchSources(specOf({ fetch: [source] }).fetch, this.download);
      return fetched?.tree;
    } catch (error) {
      if (error instanceof Failure) return undefined;
      throw error;
    }
  }

  attempt(app: NamedDraft, given: readonly KubeObject[] = [], circumstances: Circumstances = {}): Promise<Attempt> {
    const key = digestOf(JSON.parse(JSON.stringify([app.name, app.namespace, app.spec, given, circumstances])));
    const attempt = this.attempts.get(key) ?? this.render(app, given, circumstances);
    this.attempts.set(key, attempt);
    return attempt;
  }

  private isCheckedOut(git: GitSpec): boolean {
    const isHead = this.head.includes(git.ref?.replace(/^refs\/tags\//, '') ?? '');
    return isRemoteOf(this.checkout, git.url) && (isHead || !isAtOtherRef(this.checkout, git));
  }

  private async render(app: NamedDraft, given: readonly KubeObject[], circumstances: Circumstances): Promise<Attempt> {
    const questions: ChartQuestions[] = [];
    const chartPaths = listAt(app.spec, 'template').flatMap((step) => textAt(step, 'helmTemplate', 'path') ?? []);
    const download: Downloader = async (source, where) => {
      const fetched = await this.download(source, where);
      questions.push(...(await questionsOfChartsIn(fetched, chartPaths)));
      return fetched;
    };
    const trace = new Trace();
    try {
      const spec = specOf(app.spec);
      const sources = await fetchSources(spec.fetch, download);
      const inferred = questions.length > 0 ? [{ helmTemplate: {} }] : [];
      const metadata = { name: app.name, namespace: app.namespace ?? 'default' };
      const request = { app: { metadata, spec }, sources, download, references: givenReferences(given) };
      const { objects } = await this.renderer.render({ ...request, ...circumstances }, trace);
      const steps: StepSpec[] = spec.template ?? inferred;
      const releases = steps.flatMap(({ helmTemplate: chart }) =>
        chart ? (chart.namespace ?? releaseNameOf(request.app).namespace) : [],
      );
      return { state: 'rendered', spec, objects, releases, questions };
    } catch (error) {
      // Without helm or kustomize, no folder could be followed and every account would be an admin.
      if (hasReason(error, 'ToolNotFound') && /helm|kustomize/.test(error.details.cause)) throw error;
      const why = redactor(this.renderer.secretTexts)(messageOf(error));
      return { state: isUnknown(error, trace) ? 'unknown' : 'failed', why, questions };
    }
  }
}

function specOf(draft: JsonMap): AppSpec {
  const steps = listAt(draft, 'template').filter((step) => valueAt(step, 'sops') === undefined);
  const template = steps.length > 0 ? steps : undefined;
  return parseAppSpec({ serviceAccountName: 'any', ...JSON.parse(JSON.stringify({ ...draft, template })) });
}

export function givenReferences(objects: readonly KubeObject[]): References {
  return referencesAmong(objects, (named) => ({ cause: `the ${named} is only in the cluster` }));
}

function isUnknown(error: unknown, trace: Trace): boolean {
  if (!(error instanceof Failure)) return false;
  const { stage, reason } = error.details;
  if (reason === 'TemplateFailed') return mayLackAnswer(error.details, trace);
  return (stage === 'fetch' && !WRONG_SOURCE.test(reason)) || hasReason(error, ...MISSING_HERE);
}
