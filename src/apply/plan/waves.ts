import { Failure } from '../../api/failure.ts';
import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import { describeObject, idOf, type KubeObject } from '../../api/object.ts';
import { foreignHookOf } from '../../api/other-tools/hooks.ts';
import { marksMeaning, namesMeaning } from '../../api/other-tools/read.ts';
import { HELM_HOOK } from '../../api/other-tools/table.ts';
import { isContainer } from '../protection.ts';
import { kappRanks, MAX_KAPP_DEPTH } from './kapp-rules.ts';

const WAVE_MARKS = [ANNOTATION.wave, ...namesMeaning('wave')];
const WHOLE_NUMBER = /^\s*[-+]?\d{1,9}\s*$/;

/** Invalid annotations stop an apply, but must never stop a deletion. */
type OnBadMark = 'refuse' | 'ignore';

/** The wave of each object. Lower waves must be healthy before higher waves are applied. */
export function wavesOf(objects: readonly KubeObject[], onBadMark: OnBadMark): Map<KubeObject, number> {
  const { ranks, cyclic } = kappRanks(objects, 'upsert');
  if (cyclic !== undefined && onBadMark === 'refuse') {
    throw badOrder(cyclic, `its kapp change rules form a cycle, or a chain of more than ${MAX_KAPP_DEPTH}`);
  }
  const waves = new Map<KubeObject, number>();
  const unmarkedContainers: KubeObject[] = [];
  let lowest = 0;
  for (const object of objects) {
    const marked = markedWave(object, onBadMark);
    const delay = ranks.get(object) ?? 0;
    const wave = (marked ?? 0) + delay;
    waves.set(object, wave);
    lowest = Math.min(lowest, wave);
    if (marked === undefined && delay === 0 && isContainer(object)) unmarkedContainers.push(object);
  }
  for (const container of unmarkedContainers) waves.set(container, lowest);
  return waves;
}

function markedWave(object: KubeObject, onBadMark: OnBadMark): number | undefined {
  const name = WAVE_MARKS.find((mark) => annotationOf(object, mark) !== undefined);
  const weight = name === ANNOTATION.wave ? undefined : weightOf(object, name !== undefined);
  if (name === undefined || weight !== undefined) return weight;
  // A manifest may have a number here. The server rejects that later, with a message that names the field.
  const text = String(annotationOf(object, name));
  if (WHOLE_NUMBER.test(text)) return Number(text);
  if (onBadMark === 'ignore') return undefined;
  throw badOrder(object, `${name} is "${text}", not a whole number`);
}

/** A hook's weight is its wave, but Argo CD prefers its own mark. Helm takes a weight that is no number as 0. */
function weightOf(object: KubeObject, hasArgoWave: boolean): number | undefined {
  const [weight] = marksMeaning(object, 'weight');
  if (weight === undefined || !WHOLE_NUMBER.test(weight.value)) return undefined;
  const hook = foreignHookOf(object);
  const isRun = hook !== undefined || [ANNOTATION.hook, ANNOTATION.plan].some((mark) => annotationOf(object, mark));
  return isRun && (!hasArgoWave || hook?.name === HELM_HOOK) ? Number(weight.value) : undefined;
}

function badOrder(object: KubeObject, cause: string): Failure {
  const where = describeObject(idOf(object));
  return new Failure({ stage: 'apply', reason: 'InvalidOrder', where, cause, terminal: true });
}
