import { ANNOTATION, annotationOf } from '../marks.ts';
import type { KubeObject } from '../object.ts';
import { marksMeaning, meaningsOfWord, wordsIn } from './read.ts';
import { ARGO_HOOK, HELM_HOOK, type Meaning } from './table.ts';

/** What the hook mark of Helm or Argo CD says about an object. */
export interface ForeignHook {
  name: string;
  meanings: Meaning[];
  /** A word of the mark that its tool does not define. */
  unknown?: string;
}

/** As under Argo CD, its mark wins over Helm's, unless it holds no word that Argo CD defines. */
export function foreignHookOf(object: Pick<KubeObject, 'metadata'>): ForeignHook | undefined {
  const hooks = [ARGO_HOOK, HELM_HOOK].map((name): ForeignHook => {
    const words = wordsIn(annotationOf(object, name));
    const meanings = words.flatMap((word) => meaningsOfWord(name, word) ?? []);
    return { name, meanings, unknown: words.find((word) => meaningsOfWord(name, word) === undefined) };
  });
  return hooks.find(({ meanings }) => meanings.length > 0) ?? hooks.find(({ unknown }) => unknown !== undefined);
}

/** The name of the mark that leaves the object out of the deploy. Argo CD's `Skip` gives way to any event or plan. */
export function markThatLeavesOut(object: Pick<KubeObject, 'metadata'>): string | undefined {
  const isRun = (): boolean =>
    [ANNOTATION.hook, ANNOTATION.plan].some((mark) => wordsIn(annotationOf(object, mark)).length > 0) ||
    foreignHookOf(object)?.meanings.some((meaning) => meaning !== 'leave out') === true;
  return marksMeaning(object, 'leave out').find(({ name }) => name !== ARGO_HOOK || !isRun())?.name;
}
