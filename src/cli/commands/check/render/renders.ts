import type { App } from '../../../../api/app.ts';
import { asFailure, Failure } from '../../../../api/failure.ts';
import type { FetchedSource, FileTree } from '../../../../api/files.ts';
import type { Generated } from '../../../../api/generated.ts';
import { digestOf } from '../../../../api/json.ts';
import { objectKey, type KubeObject } from '../../../../api/object.ts';
import { referencesIn, type References } from '../../../../api/references.ts';
import type { AppSpec } from '../../../../api/spec/app.ts';
import type { GitSpec } from '../../../../api/spec/sources.ts';
import { generatorRequestOf } from '../../../../fetch/generators/generator.ts';
import { parseGitmodules } from '../../../../fetch/git/gitmodules.ts';
import { mapLimited, Sequence } from '../../../../host/concurrency.ts';
import { MemoryBudget } from '../../../../host/memory/budget.ts';
import { isSameRender } from '../../../../render/differences.ts';
import { below, cleanPath } from '../../../../render/paths.ts';
import { secretTextsOf, type Rendered } from '../../../../render/renderer.ts';
import { Trace } from '../../../../render/trace.ts';
import { dataInFile } from '../../../local/app.ts';
import { isAtOtherRef, isRemoteOf, isUnknownRef, readFromCheckout, type Checkout } from '../../../local/checkout.ts';
import { openRenderer } from '../../../local/renderer.ts';
import { fetchSources, type Downloader } from '../../../local/sources.ts';
import { memoryLimitFromEnvironment } from '../../../memory-limit.ts';
import { holdsStandIn, withoutKeys, withStandIns } from './encrypted.ts';
import { Hosts } from './hosts.ts';
import { Reads } from './reads.ts';
import { clusterQuestionsIn, notChecked, notKnown, refuseClusterInputs, remarkOf, type Remark } from './unknown.ts';

/** One attempt to render an App. Both sides share it if it read only what is the same on both. */
export interface AppRender {
  /** Undefined if the attempt failed, or could not be finished offline. The only remark then says why. */
  rendered?: Rendered;
  generated: Generated[];
  remarks: Remark[];
  reads: Reads;
  /** The Secrets and ConfigMaps that it asked for, by their keys. Undefined for one that the checkout lacks. */
  references: Map<string, KubeObject | undefined>;
}

/** What a render may read on one side. */
export interface SideInputs {
  tree: Required<FileTree>;
  /** The Secret or ConfigMap with this key, in the cluster that holds the App. */
  find: (key: string) => KubeObject | undefined;
}

/** Fetches and renders with the agent's code, and only once for the same inputs. */
export class Renders {
  /** What must be masked in all output, besides the values of rendered Secrets. */
  readonly secretTexts = new Set<string>();
  private readonly memory = new MemoryBudget(memoryLimitFromEnvironment());
  private readonly renderer = openRenderer(this.memory);
  private readonly hosts: Hosts;
  private readonly known = new Map<string, { renders: AppRender[]; turns: Sequence }>();

  /** `target` is the branch that the change is meant for. */
  constructor(
    private readonly checkout: Checkout,
    private readonly target: string | undefined,
    private readonly signal: AbortSignal,
  ) {
    this.hosts = new Hosts(this.memory, this.secretTexts, signal);
  }

  readsCheckout(git: GitSpec | undefined): git is GitSpec {
    return git !== undefined && isRemoteOf(this.checkout, git.url) && !isAtOtherRef(this.checkout, git, this.target);
  }

  of({ metadata }: App, spec: AppSpec, inputs: SideInputs): Promise<AppRender> {
    const key = digestOf([metadata, spec]);
    const known = this.known.get(key) ?? { renders: [], turns: new Sequence() };
    this.known.set(key, known);
    // Two clusters may have the same App. With a render each, one would differ from the render that the base reuses.
    return known.turns.run(() => this.reusedOrNew(known.renders, metadata, spec, inputs));
  }

  async close(): Promise<void> {
    await Promise.all([this.renderer.close(), this.hosts.close()]);
  }

  private async reusedOrNew(
    earlier: AppRender[],
    metadata: App['metadata'],
    spec: AppSpec,
    inputs: SideInputs,
  ): Promise<AppRender> {
    this.signal.throwIfAborted();
    for (const render of earlier) {
      const hasSame = [...render.references].every(([name, was]) => digestOf([was]) === digestOf([inputs.find(name)]));
      if (hasSame && (await render.reads.areSameIn(inputs.tree))) return render;
    }
    const render = await this.attempt(metadata, spec, inputs);
    for (const { git } of render.remarks[0]?.level === 'notChecked' && !render.rendered ? spec.fetch : []) {
      if (this.readsCheckout(git)) await render.reads.include(cleanPath(git.subPath ?? '') ?? '');
    }
    // The agent starts no release for a render that differs only in random values.
    for (const { rendered } of earlier) {
      const fresh = render.rendered;
      if (!rendered || !fresh?.varying.length || !(await isSameRender(rendered, fresh))) continue;
      fresh.objects = fresh.objects.map((object, index) => ({
        ...object,
        manifest: (rendered.objects[index] ?? object).manifest,
      }));
    }
    earlier.push(render);
    return render;
  }

  private async attempt(metadata: App['metadata'], spec: AppSpec, { tree, find }: SideInputs): Promise<AppRender> {
    const render: AppRender = { generated: [], remarks: [], reads: new Reads(tree), references: new Map() };
    const { signal } = this;
    const references = this.referencesOf(render, metadata.namespace, spec, find);
    const download = this.downloaderOf(render, references);
    const encrypted = new Set<string>();
    const trace = new Trace();
    try {
      refuseClusterInputs(spec);
      if (holdsStandIn(spec)) note(render, notChecked('Encrypted', 'its spec has values from an encrypted Secret'));
      const fetched = await fetchSources(spec.fetch, download);
      const { generators, repository } = generatorRequestOf(spec, fetched);
      const generated = (await mapLimited(generators, 1, (entry) => this.hosts.generate(entry, repository))).flat();
      const sources = fetched.map((source) => withStandIns(source, spec, (path) => encrypted.add(path)));
      const request = { app: { metadata, spec: withoutKeys(spec) }, sources, generated, references, download, signal };
      render.rendered = await this.renderer.render(request, trace);
      render.generated = generated;
      const cause = 'the values of this Secret are encrypted, and the check has no keys';
      render.remarks.push(...[...encrypted].sort().map((path) => notChecked('Encrypted', cause, path)));
      render.remarks.push(...clusterQuestionsIn(trace));
    } catch (error) {
      signal.throwIfAborted();
      const lacking = render.remarks.find(({ reason }) => ['NeedsCluster', 'Encrypted'].includes(reason));
      render.remarks = [remarkOf(asFailure(error, 'render'), trace, lacking)];
    } finally {
      for (const text of trace.secretTexts) this.secretTexts.add(text);
    }
    return render;
  }

  private referencesOf(render: AppRender, namespace: string, spec: AppSpec, find: SideInputs['find']): References {
    return (kind, name) => {
      const key = objectKey({ group: '', kind, namespace, name });
      const object = find(key);
      render.references.set(key, object);
      const named = `the ${kind} ${namespace}/${name}`;
      if (object === undefined) {
        const cause = `it reads ${named}, which is not in the checkout`;
        note(render, notChecked('NeedsCluster', cause));
        throw new Failure({ stage: 'spec', reason: 'ReferenceNotFound', cause });
      }
      const data = dataInFile(object);
      if (holdsStandIn(object)) {
        const cause = `it reads ${named}, whose values are encrypted`;
        // A stand-in can take the place of a value, but not of a file.
        if (referencesIn(spec.fetch).some((one) => one.name === name)) throw notKnown('Encrypted', cause);
        note(render, notChecked('Encrypted', cause));
      }
      if (kind === 'Secret') for (const text of secretTextsOf(data)) this.secretTexts.add(text);
      return { data, version: digestOf(object) };
    };
  }

  private downloaderOf(render: AppRender, references: References): Downloader {
    return async (source, where) => {
      const { git, image, helmChart } = source;
      if ((git ?? image ?? helmChart)?.verification)
        note(render, notChecked('Signature', 'the signature is not verified', where));
      if (this.readsCheckout(git)) {
        const cause = `this clone has no branch ${git.ref}, so the working tree stands in for it`;
        if (isUnknownRef(this.checkout, git)) note(render, notChecked('UnknownRef', cause, `${where}.ref`));
        return fromCheckout(render.reads.tree, git, where);
      }
      if (source.git === undefined || !isRemoteOf(this.checkout, source.git.url))
        return this.hosts.download(source, where, references);
      const cause = `it takes ${source.git.ref ?? 'a tag'} of this repository, and not the files of the checkout`;
      note(render, notChecked('OtherRef', cause, where));
      return this.hosts.download(source, where, references).catch((error: unknown) => {
        const remark = remarkOf(asFailure(error, 'fetch'));
        throw remark.level === 'problem' ? error : notKnown('OtherRef', `${cause}: ${remark.cause}`, where);
      });
    };
  }
}

function note({ remarks }: AppRender, remark: Remark): void {
  if (!remarks.some(({ where, cause }) => where === remark.where && cause === remark.cause)) remarks.push(remark);
}

/** A commit holds no file of a submodule, and a checkout may lack them too. */
async function fromCheckout(tree: FileTree, git: GitSpec, where: string): Promise<FetchedSource> {
  if (git.submodules && (await tree.kindOf('.gitmodules')) === 'file') {
    const root = cleanPath(git.subPath ?? '') ?? '';
    const paths = [...parseGitmodules(new TextDecoder().decode(await tree.read('.gitmodules'))).keys()];
    const path = paths.find((one) => (below(root, one) ?? below(one, root)) !== undefined);
    if (path !== undefined) throw notKnown('Submodule', `it takes files from the submodule ${path}`, where);
  }
  return readFromCheckout({ tree }, git, where);
}
