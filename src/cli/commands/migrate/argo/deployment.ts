import { isMap, listAt, textAt, valueAt } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import type { ConvertedApp, Render } from '../tool.ts';
import { appOf, leaveOutArgo, readsGit, type Outcome } from './app.ts';
import { SUBFOLDERS } from './directory.ts';
import { resolve, treeOf, type Resolved } from './folders.ts';
import { installsArgo, mayGiveApplications } from './installation.ts';
import type { Kustomizations } from './kustomizations.ts';
import { mirrorNotes } from './mirrors.ts';
import { folderOf, isArgoObject, sourcesOf, type Repository } from './repository.ts';

/** One Application, whether it is written out or generated, with what it deploys. */
export interface Deployment {
  application: KubeObject;
  /** It has no App if the Application has no objects of its own. */
  outcome: Outcome;
  /** The objects that its App deploys. Where it cannot be rendered, the Namespaces among its files. */
  objects: KubeObject[];
  /** The Applications, ApplicationSets and AppProjects that it deploys. */
  gives: KubeObject[];
  /** The folders of the checkout that it reads, with those that its kustomizations name. */
  folders: string[];
  isRendered: boolean;
  prunes: boolean;
  isRemote: boolean;
}

export interface Reader {
  repository: Repository;
  kustomizations: Kustomizations;
}

/** A generated App keeps the patterns of the template, which serve folders of any kind. */
export async function deploymentOf(application: KubeObject, isGenerated: boolean, reader: Reader): Promise<Deployment> {
  const { repository, kustomizations } = reader;
  const resolved = await resolve(application, repository);
  const outcome = appOf(resolved.application, repository);
  outcome.notes.unshift(...resolved.notes);
  const note = (text: string, pauses = false): unknown => outcome.notes.push({ field: '', text, pauses });
  const own = sourcesOf(application).flatMap((source) => folderOf(source, repository) ?? []);
  const reached = new Set(own.flatMap((folder) => [...kustomizations.reachedFrom(folder)]));
  const [app] = outcome.apps;
  if (app !== undefined) adjustPatterns(app, resolved, isGenerated);
  const render: Render = app === undefined ? { state: 'unknown', why: '' } : await repository.checkout.render(app);
  const shown = (): KubeObject[] =>
    repository.checkout.found.flatMap(({ path, object }) =>
      reached.has(path) && (isArgoObject(object) || object.kind === 'Namespace') ? object : [],
    );
  const all = render.state === 'rendered' ? render.objects : shown();
  const [gives, objects] = [all.filter((one) => isArgoObject(one)), all.filter((one) => !isArgoObject(one))];
  const apply = valueAt(app?.spec, 'deploy', '0', 'apply');
  const facts = {
    isRendered: render.state === 'rendered',
    prunes: valueAt(apply, 'prune') === true,
    isRemote: app?.spec.cluster !== undefined,
  };
  const deployment = { application, outcome, objects, gives, folders: [...reached], ...facts };
  if (app === undefined) return deployment;

  if (isGenerated && render.state === 'failed') note(`does not render: ${render.why}`, true);
  if (render.state !== 'rendered' && mayGiveApplications(application, repository)) {
    note('deploys Applications, but does not render here, so those are not converted unless they are listed too', true);
  }
  for (const source of render.state === 'unknown' ? sourcesOf(application) : []) {
    const [url = '', path] = [textAt(source, 'repoURL'), textAt(source, 'path')];
    if (source.chart === undefined && (await treeOf(source, repository)) === undefined)
      outcome.notes.push(...(await mirrorNotes(url, path === undefined ? [] : [path], repository)));
  }
  const revision = otherRevisionOf(application, repository);
  if (revision !== undefined && (gives.length > 0 || (facts.isRendered && objects.length === 0))) {
    const text = `reads ${revision}, but what it deploys was taken from the working tree. Migrate a checkout of that revision.`;
    note(text, repository.checkout.branch !== undefined);
  }
  if (outcome.notes.some(({ pauses }) => pauses)) {
    app.spec.paused = true;
  } else if (render.state === 'rendered' && objects.length === 0) {
    outcome.apps = [];
    outcome.notes = outcome.notes.filter(({ field }) => field === '');
    note(`deploys ${gives.length > 0 ? "only Argo CD's own objects" : 'nothing'}, and so gets no App`);
    return deployment;
  }
  if (isGenerated || readsGit(app) || gives.length > 0) leaveOutArgo(app);
  if (isMap(apply) && installsArgo(application, render.state === 'rendered' ? objects : undefined, repository)) {
    apply.prune = false;
    app.spec.noopDelete = true;
    note('installs Argo CD, so its App deletes nothing. Uninstall Argo CD yourself, once no Application is left.');
  }
  return deployment;
}

/** A revision of the checkout's repository that the working tree does not stand for. */
function otherRevisionOf(application: KubeObject, repository: Repository): string | undefined {
  const own = sourcesOf(application).filter((source) => folderOf(source, repository) !== undefined);
  const revisions = own.map((source) => textAt(source, 'targetRevision')?.replace('refs/heads/', '') || 'HEAD');
  return revisions.find((revision) => !['HEAD', 'main', 'master', repository.checkout.branch].includes(revision));
}

function adjustPatterns(
  { spec }: ConvertedApp,
  { application, usesTool, skipped }: Resolved,
  isGenerated: boolean,
): void {
  const rendered = [...sourcesOf(application).entries()].filter(
    ([, source]) => !source.ref || source.path || source.chart,
  );
  for (const [at, [index]] of rendered.entries()) {
    const source = listAt(spec, 'fetch')[at];
    if (!isMap(source) || textAt(source, 'git', 'url') === undefined) continue;
    const kept = listAt(source, 'exclude').filter((one) => isGenerated || !usesTool[index] || one !== SUBFOLDERS);
    const exclude = [...kept, ...(skipped[index] ?? [])];
    if (exclude.length > 0) source.exclude = exclude;
    else delete source.exclude;
  }
}
