import { Failure } from '../../api/failure.ts';
import type { Generated } from '../../api/generated.ts';
import type { RenderedObject } from '../../api/object.ts';
import { markThatLeavesOut } from '../../api/other-tools/hooks.ts';
import { ARGO_HOOK } from '../../api/other-tools/table.ts';
import { runsOf } from '../hooks/marks.ts';

export function isEmptyRender(objects: readonly RenderedObject[]): boolean {
  // An object that is skipped is still in the source, but a file that configures a tool is no sign of one.
  return !objects.some((object) => {
    const mark = markThatLeavesOut(object.manifest);
    return mark === undefined ? runsOf(object) === undefined : mark === ARGO_HOOK;
  });
}

/** It names a generator that has found nothing, since that is the likely cause. No open pull request is no fault. */
export function emptyRender(objects: readonly RenderedObject[], generated: readonly Generated[] = []): Failure {
  const fruitless = generated.find(({ kind, items }) => items.length === 0 && kind !== 'pullRequests');
  const cause = `the source holds no objects${objects.some(runsOf) ? ' but hooks and plans' : ''}`;
  const query = fruitless?.isFromCommit ? 'the globs, which count from the top of the repository' : 'that';
  return new Failure({
    stage: 'render',
    reason: 'EmptyRender',
    where: fruitless?.field,
    cause: fruitless
      ? `nothing matches ${fruitless.query}, so the templates give no objects. Nothing is removed`
      : cause,
    hint: `Check ${fruitless ? query : 'subPath'}. If everything is meant to go, set deploy[0].apply.allowEmpty to true.`,
    terminal: true,
  });
}
