// Label selectors, as Kubernetes checks and applies them.
import type { LabelSelector } from './spec/generators.ts';

type Requirement = NonNullable<LabelSelector['matchExpressions']>[number];

const NAME = /^[a-z\d]([\w.-]{0,61}[a-z\d])?$/i;
const PREFIX = /^(?=.{1,253}$)[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/;
const FORM = 'up to 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';

/** Why the API server would refuse the selector. */
export function faultOf(selector: LabelSelector): string | undefined {
  for (const { key, operator, values = [] } of requirementsOf(selector)) {
    const [name = '', prefix, ...rest] = key.split('/').reverse();
    if (!NAME.test(name) || !PREFIX.test(prefix ?? 'a') || rest.length > 0) {
      return `${JSON.stringify(key)} is no label's key, which has an optional DNS name and "/", and then ${FORM}`;
    }
    const takesValues = operator === 'In' || operator === 'NotIn';
    if (takesValues !== values.length > 0) return `${operator} ${takesValues ? 'needs' : 'takes no'} values for ${key}`;
    const malformed = values.find((value) => value !== '' && !NAME.test(value));
    if (malformed !== undefined) return `${JSON.stringify(malformed)} is no label's value, which has ${FORM}`;
  }
  return undefined;
}

/** An empty selector selects everything, and `NotIn` also what lacks the label. */
export function selects(selector: LabelSelector, labels: Readonly<Record<string, string>>): boolean {
  return requirementsOf(selector).every(({ key, operator, values = [] }) => {
    const exists = Object.hasOwn(labels, key);
    const isIn = exists && values.includes(labels[key] ?? '');
    return { In: isIn, NotIn: !isIn, Exists: exists, DoesNotExist: !exists }[operator];
  });
}

/** The selector as `kubectl get -l` takes it. */
export function describeSelector(selector: LabelSelector): string {
  const terms = requirementsOf(selector).map(({ key, operator, values = [] }) => {
    const list = `(${values.join(',')})`;
    const isIn = values.length === 1 ? `${key}=${values.join()}` : `${key} in ${list}`;
    return { In: isIn, NotIn: `${key} notin ${list}`, Exists: key, DoesNotExist: `!${key}` }[operator];
  });
  return terms.join(',');
}

function requirementsOf({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Requirement[] {
  const labels = Object.entries(matchLabels);
  return [
    ...labels.map(([key, value]): Requirement => ({ key, operator: 'In', values: [value] })),
    ...matchExpressions,
  ];
}
