import type { JsonMap } from '../../../../api/json.ts';
import { unlessEmpty } from '../draft.ts';
import type { Field } from '../field.ts';

const JQ_STEP = /(?:\.(\w+)|\."([^"\\]+)"|\.?\["([^"\\]+)"\]|\.?\[(\d+)\])\??/gy;
const ADVICE = 'List those fields in ignoreFields, as JSON pointers';

/** The options of `apply` for an Application's `ignoreDifferences`. */
export function ignoringOf(spec: Field, drift: unknown): JsonMap {
  const others: Field[] = [];
  const ignoreFields = unlessEmpty(
    spec
      .at('ignoreDifferences')
      .items()
      .flatMap((rule) => ignoredOf(rule, others)),
  );
  const options = spec.at('syncPolicy', 'syncOptions').items();
  const isRespected = options.some((option) => option.text() === 'RespectIgnoreDifferences=true');
  if (ignoreFields !== undefined && !isRespected) {
    spec.at('ignoreDifferences').note('is taken as with RespectIgnoreDifferences: no commit changes those fields');
  }
  // Without that option, a sync wrote those fields too, and the rule only kept selfHeal from them.
  for (const field of others) {
    if (isRespected) field.dropAndPause(`a deploy would overwrite what it names. ${ADVICE}.`);
    else
      field.drop(`drift is only reported, so that nothing fights over what it names. ${ADVICE}, and then set drift.`);
  }
  return { ignoreFields, drift: others.length > 0 ? 'report' : drift };
}

/** Adds to `others` what no pointer can stand for. */
function ignoredOf(rule: Field, others: Field[]): JsonMap[] {
  if (rule.at('managedFieldsManagers').isSet) others.push(rule.at('managedFieldsManagers'));
  rule.at('group').take();
  rule.at('namespace').drop('ignoreFields chooses objects by kind and name');
  const pointers = rule
    .at('jsonPointers')
    .items()
    .map((pointer) => pointer.text());
  for (const expression of rule.at('jqPathExpressions').items()) {
    const pointer = pointerOf(expression.text() ?? '');
    if (pointer === undefined) others.push(expression);
    else pointers.push(pointer);
  }
  const [kind, name, paths] = [rule.at('kind').text(), rule.at('name').text(), unlessEmpty(pointers)];
  return paths === undefined ? [] : [{ kind: kind === '*' ? undefined : kind, name, paths }];
}

/** The JSON pointer for a jq path that only names keys and indexes. */
function pointerOf(path: string): string | undefined {
  const steps = [...path.trim().matchAll(JQ_STEP)];
  if (steps.length === 0 || steps.map(([step]) => step).join('') !== path.trim()) return undefined;
  const keys = steps.map(([, ...forms]) => forms.find((form) => form !== undefined) ?? '');
  return keys.map((key) => `/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}
