import type { App } from '../../../api/app.ts';
import type { Generated } from '../../../api/generated.ts';
import { parseAppSpec } from '../../../api/spec/app.ts';
import { isCommitId } from '../../../fetch/git/refs.ts';
import type { LocalRenderer } from '../../local/renderer.ts';
import { generatedChangeOf, isWhole, sameEntryIn, type Earlier, type GeneratedChange } from './generated.ts';
import { withSourcesAt } from './sources.ts';

/** Compares the answers with those behind what is deployed. `dir` is a checkout that may have the deployed commit. */
export async function changesSinceDeploy(
  answers: readonly Generated[],
  stored: App | undefined,
  renderer: LocalRenderer,
  dir: string | undefined,
): Promise<GeneratedChange[]> {
  // A first deploy that has not succeeded may still have applied some children.
  if (!stored?.status?.appliedRevision && !stored?.status?.components?.length) {
    return answers.map((answer) => generatedChangeOf(answer, { ...answer, items: [] }));
  }
  const { generated = [], pending, history = [], attemptedRevision, appliedRevision } = stored.status ?? {};
  // The status has the agent's last answers, which are not the deployed ones while a change waits or fails.
  const isDeployed = !pending && attemptedRevision === appliedRevision && history[0]?.result === 'Succeeded';
  const earlier: Earlier[] = isDeployed ? [...generated] : [];
  const fromCommit = answers.filter(({ isFromCommit }) => isFromCommit);
  if (fromCommit.length > 0) earlier.push(...(await answersAtDeployedCommit(stored, renderer, dir)));
  // A shallow checkout lacks the commit. Its host is asked only if the status cannot explain the change either.
  if (dir !== undefined && !fromCommit.every((answer) => isWhole(sameEntryIn(earlier, answer)))) {
    earlier.push(...(await answersAtDeployedCommit(stored, renderer, undefined)));
  }
  return answers.map((answer) => generatedChangeOf(answer, sameEntryIn(earlier, answer)));
}

/** The commit of the App's first git source that was last deployed with success. */
export function deployedCommitOf({ spec, status }: App): string | undefined {
  const revision = status?.appliedRevision?.split(',')[spec.fetch.findIndex(({ git }) => git)];
  return revision && isCommitId(revision) ? revision : undefined;
}

/** The answers only explain the diff, so a commit that cannot be read is no error. */
async function answersAtDeployedCommit(
  stored: App,
  renderer: LocalRenderer,
  dir: string | undefined,
): Promise<Generated[]> {
  const ref = deployedCommitOf(stored);
  if (ref === undefined) return [];
  const app = { metadata: stored.metadata, spec: parseAppSpec(stored.spec) };
  const fetch = app.spec.fetch.filter(({ git }) => git).slice(0, 1);
  return withSourcesAt(fetch, { dir, ref }, renderer.downloader, (sources) =>
    renderer.generate({ app: { ...app, spec: { ...app.spec, fetch } }, sources }, ['folders', 'files']),
  ).catch(() => []);
}
