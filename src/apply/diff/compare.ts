import { canonicalJson } from '../../api/json.ts';
import { idOf, kindKeyOf, objectKey, type KubeObject } from '../../api/object.ts';
import { toYaml } from '../../api/yaml.ts';
import { foldStringData } from '../plan/normalise.ts';
import { MASK, redactor, secretValuesOf, type Redact } from '../redact.ts';
import { highlightsOf, type Highlights } from './highlights.ts';
import { LineComparer, type Hunk } from './hunks.ts';
import { maskedObject, withPredecessorsMasked } from './mask.ts';

const NUMBERED_MASK = /\[redacted#\d+\]/g;

export interface ObjectName {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
}

export interface ObjectPair {
  before?: KubeObject;
  after?: KubeObject;
}

/** Pairs objects by identity. A hook and an object can share a name, so duplicates pair up in order. */
export function pairsOf(before: readonly KubeObject[], after: readonly KubeObject[]): ObjectPair[] {
  const unpaired = new Map<string, KubeObject[]>();
  for (const object of before) {
    const key = objectKey(idOf(object));
    unpaired.set(key, [...(unpaired.get(key) ?? []), object]);
  }
  const pairs = after.map((object) => ({ before: unpaired.get(objectKey(idOf(object)))?.shift(), after: object }));
  return [...pairs, ...[...unpaired.values()].flat().map((object) => ({ before: object }))];
}

/** Compares pairs of objects, with one set of secrets and one limit on work for all pairs. */
export class ObjectComparer {
  /** Redacts messages about these objects. */
  readonly redact: Redact;
  private readonly redactName: Redact;
  private readonly lines = new LineComparer();

  constructor(objects: readonly KubeObject[], secretTexts: readonly string[]) {
    this.redact = redactor([...secretTexts, ...objects.flatMap(secretValuesOf)]);
    // Names are not checked against rendered Secrets, which often contain the name of a database or user.
    this.redactName = redactor(secretTexts);
  }

  nameOf({ apiVersion, kind, metadata: { namespace, name } }: KubeObject): ObjectName {
    return { apiVersion, kind, namespace: namespace && this.redactName(namespace), name: this.redactName(name) };
  }

  compare({ before, after }: ObjectPair): Highlights & { hunks: Hunk[] } {
    const objects = [before && sorted(before), after && sorted(after)];
    if (JSON.stringify(objects[0]) === JSON.stringify(objects[1])) return { hunks: [] };
    // Masks are numbered while lines are compared, so that different secrets differ.
    const numbers = new Map<string, number>();
    const maskFor = (hidden: string): string => {
      numbers.set(hidden, numbers.get(hidden) ?? numbers.size);
      return `[redacted#${numbers.get(hidden)}]`;
    };
    const unnumbered = (text: string): string => text.replace(NUMBERED_MASK, MASK);
    const masking = { redact: this.redact, redactName: this.redactName, maskFor };
    const [old, fresh] = objects.map((object) => object && maskedObject(object, masking));
    const hunks = this.lines
      .hunks(old ? toYaml(old) : '', fresh ? toYaml(fresh) : '')
      .map((hunk) => ({ ...hunk, lines: withPredecessorsMasked(hunk.lines.map(unnumbered)) }));
    return { hunks, ...highlightsOf(old, fresh, unnumbered) };
  }
}

function sorted(object: KubeObject): KubeObject {
  const plain = kindKeyOf(object) === 'Secret' ? foldStringData(object) : object;
  const { apiVersion, kind, metadata, ...content } = JSON.parse(canonicalJson(plain)) as KubeObject;
  return { apiVersion, kind, metadata, ...content };
}
