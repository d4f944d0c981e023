// What a reviewer looks for first in a changed object: the images that it runs, and the rights that it grants.
import { GROUP } from '../../api/app.ts';
import { clip } from '../../api/clip.ts';
import { isMap, listAt, textAt, valueAt } from '../../api/json.ts';
import { describeObject, kindKeyOf, type KubeObject } from '../../api/object.ts';
import { CRD_KIND } from '../protection.ts';
import { MASK } from '../redact.ts';

export interface Difference {
  removed: string[];
  added: string[];
}

/** Each field is present only if something differs. */
export interface Highlights {
  images?: Difference;
  rights?: Difference;
}

/** Maps what a right is about to its verbs. */
type Rights = Map<string, Set<string>>;

const IMAGE_FIELDS = ['image', 'imageName'];
/** A field named image in these is data, or describes a field. */
const WITHOUT_IMAGES = [CRD_KIND, 'Secret', 'ConfigMap'];
/** These keep the cost of a rule in line with its size, although it grants the product of its lists. */
const MAX_VERBS = 32;
const MAX_LIST_LENGTH = 500;

/** The objects must be masked already. `shown` gives each text that differs its final form. */
export function highlightsOf(
  before: KubeObject | undefined,
  after: KubeObject | undefined,
  shown: (text: string) => string,
): Highlights {
  const [old, fresh] = [imagesOf(before), imagesOf(after)];
  const [had, has] = [rightsOf(before), rightsOf(after)];
  const images = differenceOf(onlyIn(old, fresh).map(shown), onlyIn(fresh, old).map(shown));
  const rights = differenceOf(rightsOnlyIn(had, has).map(shown), rightsOnlyIn(has, had).map(shown));
  return { ...(images && { images }), ...(rights && { rights }) };
}

function differenceOf(removed: string[], added: string[]): Difference | undefined {
  if (removed.length + added.length === 0) return undefined;
  // What a secret replaces is probably the old secret, which the redactor does not know.
  const hasSecret = added.some((text) => text.includes(MASK));
  return { removed: hasSecret && removed.length > 0 ? [MASK] : removed, added };
}

function onlyIn(these: ReadonlySet<string>, others: ReadonlySet<string> | undefined): string[] {
  return [...these].filter((text) => !others?.has(text));
}

function imagesOf(object: KubeObject | undefined): Set<string> {
  const images = new Set<string>();
  const values: unknown[] = object === undefined || WITHOUT_IMAGES.includes(kindKeyOf(object)) ? [] : [object.spec];
  for (const value of values) {
    if (typeof value !== 'object' || value === null) continue;
    for (const [key, inner] of Object.entries(value) as [string, unknown][]) {
      const image = IMAGE_FIELDS.includes(key) ? imageIn(inner) : undefined;
      if (image === undefined) values.push(inner);
      else images.add(image);
    }
  }
  return images;
}

/** Operators and charts also name an image by its parts, and an image volume by `reference`. */
function imageIn(value: unknown): string | undefined {
  if (!isMap(value)) return typeof value === 'string' && value !== '' ? value : undefined;
  const [repository, tag] = [textAt(value, 'repository'), textAt(value, 'tag')];
  return repository && tag ? `${repository}:${tag}` : textAt(value, 'reference');
}

function rightsOf(object: KubeObject | undefined): Rights {
  const rights: Rights = new Map();
  const grant = (what: string, verbs: readonly string[]): void => {
    const known = rights.get(what) ?? new Set();
    for (const verb of verbs) known.add(verb);
    rights.set(what, known);
  };
  const kind = object && kindKeyOf(object);
  if (kind === `App.${GROUP}`) {
    const account = textAt(object, 'spec', 'serviceAccountName');
    if (account !== undefined) grant(`as the account ${account}`, ['deploys']);
  }
  if (!kind?.endsWith('.rbac.authorization.k8s.io')) return rights;
  for (const rule of listAt(object, 'rules')) {
    const texts = (field: string): string[] => listAt(rule, field).map(String);
    const joined = (items: readonly string[]): string => clip(items.join(', '), MAX_LIST_LENGTH);
    const groups = texts('apiGroups').some(Boolean)
      ? ` in ${joined(texts('apiGroups').map((it) => it || 'core'))}`
      : '';
    const names = texts('resourceNames').length > 0 ? ` named ${joined(texts('resourceNames'))}` : '';
    const verbs = texts('verbs').length > MAX_VERBS ? [joined(texts('verbs'))] : texts('verbs');
    for (const resource of [...texts('resources'), ...texts('nonResourceURLs')])
      grant(`on ${resource}${groups}${names}`, verbs);
  }
  const role = clip(`${textAt(object, 'roleRef', 'kind')} ${textAt(object, 'roleRef', 'name')}`, MAX_LIST_LENGTH);
  for (const subject of listAt(object, 'subjects')) {
    const [type = '', namespace = '', name = ''] = ['kind', 'namespace', 'name'].map((key) => textAt(subject, key));
    grant(`for ${describeObject({ kind: type, namespace, name })}`, [role]);
  }
  for (const selector of listAt(object, 'aggregationRule', 'clusterRoleSelectors')) {
    grant(`of each ClusterRole that matches ${JSON.stringify(selector)}`, ['the rules']);
  }
  const labels = valueAt(object, 'metadata', 'labels');
  for (const label of Object.keys(isMap(labels) ? labels : {})) {
    const [, target] = /aggregate-to-(.+)/.exec(label) ?? [];
    if (target !== undefined && textAt(labels, label) === 'true') grant(`are added to ${target}`, ['its rules']);
  }
  return rights;
}

function rightsOnlyIn(these: Rights, others: Rights): string[] {
  return [...these].flatMap(([what, verbs]) => {
    const own = onlyIn(verbs, others.get(what));
    return own.length > 0 ? `${own.join(', ')} ${what}` : [];
  });
}
