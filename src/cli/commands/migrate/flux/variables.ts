// A variable from `substituteFrom` has its value only in the cluster. Each use of one is replaced by a placeholder, a
// plain word that passes through patches and conversion unchanged. The App that is left with one gets the variable back.
import { randomInt } from 'node:crypto';
import { isMap, listAt, textAt, valueAt, type JsonMap } from '../../../../api/json.ts';
import { groupOf, kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { substituteIn, withoutNewlines } from '../../../../render/substitute/object.ts';
import { readPlain } from '../../../../render/substitute/scalars.ts';
import { Substitution } from '../../../../render/substitute/substitution.ts';
import type { Find } from '../convert.ts';
import { ENCRYPTED, HELM_RELEASE, KUSTOMIZATION, SOURCE_GROUP } from './kinds.ts';

/** It is random, so that no text of a repository can pass for a placeholder. */
const PREFIX = `var${randomInt(1e8, 1e9)}n`;
const PLACEHOLDER = new RegExp(`${PREFIX}(\\d+)x`, 'g');
const MAX_DEPTH = 8;
const FLOW_MAP = /^[\s[]*\{[^:]*:/;
/** Takes the place of a value that only the cluster has. */
export const STAND_IN = 'encrypted';
/** The fields of a spec where a variable stays one. Any other decides what there is to convert, and needs its value. */
const KEPT = new Map([
  [KUSTOMIZATION, /^(patches\w*|images|commonMetadata|postBuild\.substitute)$/],
  [HELM_RELEASE, /^(values|postRenderers|commonMetadata|chart\.spec\.version)$/],
  [SOURCE_GROUP, /^(url|ref|version)$/],
]);

/** The variables of one Kustomization. */
export interface Scope {
  namespace: string | undefined;
  /** From `substitute`. They override the others. */
  fixed: Map<string, string>;
  from: { kind: string; name: string; optional: boolean }[];
}

/** One `${...}`, with the variables that it names. */
export interface Use {
  text: string;
  names: string[];
  scope: Scope;
}

export class UnknownVariable extends Error {
  constructor(name: string) {
    super(`it needs the variable ${name}, which no ConfigMap of the checkout gives, outside its values and patches`);
  }
}

export function hasVariables(value: unknown): boolean {
  return JSON.stringify(value)?.includes(PREFIX) ?? false;
}

/** Undefined if Flux substitutes nothing, not even defaults. */
export function scopeOf(postBuild: unknown, namespace: string | undefined): Scope | undefined {
  const given = valueAt(postBuild, 'substitute');
  const fixed = new Map(Object.entries(isMap(given) ? given : {}).map(([name, value]) => [name, textOf(value)]));
  const from = listAt(postBuild, 'substituteFrom').map((ref) => ({
    kind: textAt(ref, 'kind') ?? '',
    name: textAt(ref, 'name') ?? '',
    optional: valueAt(ref, 'optional') === true,
  }));
  const isOn = fixed.size > 0 || from.length > 0 || textAt(postBuild, 'substituteStrategy') === 'Always';
  return isOn ? { namespace, fixed: withoutNewlines(fixed), from } : undefined;
}

export function substituteStepOf({ from }: Scope): JsonMap {
  const valuesFrom = from.map(({ kind, name, optional }) => ({
    [kind === 'Secret' ? 'secretRef' : 'configMapRef']: { name, optional: optional || undefined },
  }));
  return { substitute: { allowMissing: true, valuesFrom: valuesFrom.length > 0 ? valuesFrom : undefined } };
}

/** The uses of variables in one cluster. */
export class Variables {
  private readonly uses: Use[] = [];

  constructor(private readonly find: Find) {}

  /** Substitutes the fixed variables, and puts placeholders for the others. `onDoubt` is called if that may be wrong. */
  defer(object: KubeObject, scope: Scope, onDoubt: (why: string) => void): KubeObject {
    const placeholderOf = (text: string): string => {
      const names = Array.from(text.matchAll(/\$\{#?(\w+)/g), ([, name = '']) => name);
      const changed = names.find((name) => hasVariables(scope.fixed.get(name)));
      if (changed !== undefined && !/^\$\{\w+(\}|:?=|:-)/.test(text))
        onDoubt(`changes the variable ${changed}, whose value only the cluster has`);
      const isFixed = scope.from.length === 0 || names.every((name) => scope.fixed.has(name));
      return isFixed ? text : `${PREFIX}${this.uses.push({ text, names, scope }) - 1}x`;
    };
    const substitution = new Substitution(scope.fixed, { allowMissing: true });
    const apply = substitution.apply.bind(substitution);
    substitution.apply = (text) => {
      const [, name] = /^\$\{(\w+)[^]*\}$/.exec(text) ?? [];
      const values =
        name === undefined
          ? []
          : [
              apply(text),
              ...scope.from.map((ref) => textAt(this.find(ref.kind, scope.namespace, ref.name), 'data', name)),
            ];
      if (values.some((value) => FLOW_MAP.test(value ?? '')))
        onDoubt(`makes a map of the variable ${name}, which an App keeps as text`);
      return apply(replaceUses(text, placeholderOf));
    };
    return substituteIn(object, substitution);
  }

  usesIn(value: unknown): Use[] {
    return Array.from(JSON.stringify(value).matchAll(PLACEHOLDER)).flatMap(([, at]) => this.uses[Number(at)] ?? []);
  }

  /** Data that gives `value` once it is substituted, or with `escapes` false, that names its variables to a reader. */
  restored<T>(value: T, escapes = true): T {
    const json = JSON.stringify(value).replaceAll('$', () => (escapes ? '$$' : '$'));
    const textAtIndex = (_: string, at: string): string => JSON.stringify(this.uses[Number(at)]?.text).slice(1, -1);
    return JSON.parse(json.replace(PLACEHOLDER, textAtIndex)) as T;
  }

  /** For a render that only has to show an App's kinds and namespaces. */
  withStandIns<T>(value: T): T {
    const standIn = (placeholder: string): string => {
      try {
        return JSON.stringify(this.fill(placeholder, newReading(true), 0)).slice(1, -1);
      } catch {
        return STAND_IN;
      }
    };
    return hasVariables(value) ? (JSON.parse(JSON.stringify(value).replace(PLACEHOLDER, standIn)) as T) : value;
  }

  /** Fills in the fields of a Flux object that need a value now. */
  settled(object: KubeObject, reading: Reading): KubeObject {
    const kept = KEPT.get(kindKeyOf(object)) ?? KEPT.get(groupOf(object.apiVersion));
    const isKept = (path: string): boolean =>
      path.startsWith('spec.')
        ? (kept?.test(path.slice(5)) ?? false)
        : /^(data|stringData|metadata\.(annotations|labels))$/.test(path);
    return this.filled(object, reading, isKept);
  }

  /** Puts in the values that the checkout's ConfigMaps give. Throws an UnknownVariable. */
  filled<T>(value: T, reading: Reading, isKept = (_path: string): boolean => false): T {
    const walk = (inner: unknown, path: string): unknown => {
      if (isKept(path)) return inner;
      if (Array.isArray(inner)) return inner.map((item) => walk(item, path));
      if (isMap(inner)) {
        const entries = Object.entries(inner).map(([key, item]) => [
          this.fill(key, reading, 0),
          walk(item, path ? `${path}.${key}` : key),
        ]);
        return Object.fromEntries(entries);
      }
      if (typeof inner !== 'string' || !inner.includes(PREFIX)) return inner;
      const text = this.fill(inner, reading, 0);
      return /^(true|false)$/.test(text) && path.startsWith('spec.') ? readPlain(text, false) : text;
    };
    return hasVariables(value) ? (walk(value, '') as T) : value;
  }

  private fill(text: string, reading: Reading, depth: number): string {
    return text.replace(PLACEHOLDER, (_, at: string) => {
      const use = this.uses[Number(at)];
      if (use === undefined || depth > MAX_DEPTH) throw new UnknownVariable(use?.names[0] ?? '');
      const values = new Map<string, string>();
      for (const name of use.names) {
        const value = use.scope.fixed.get(name) ?? this.valueOf(name, use, reading);
        if (value !== undefined) values.set(name, this.fill(value, reading, depth + 1));
      }
      return new Substitution(withoutNewlines(values), { allowMissing: true }).apply(use.text);
    });
  }

  private valueOf(name: string, { scope, text }: Use, reading: Reading): string | undefined {
    let isSure = true;
    let value: string | undefined;
    for (const { kind, name: objectName } of scope.from.toReversed()) {
      const object = this.find(kind, scope.namespace, objectName);
      isSure &&= object !== undefined;
      if (kind === 'Secret' && keysOf(object).includes(name)) throw new UnknownVariable(name);
      value = kind === 'Secret' ? undefined : textAt(object, 'data', name);
      if (value === ENCRYPTED) throw new UnknownVariable(name);
      if (value !== undefined) break;
    }
    const hasDefault = /^\$\{\w+(:?=|:-)/.test(text);
    if (!isSure && !(reading.mayGuess && (value !== undefined || hasDefault))) throw new UnknownVariable(name);
    (isSure ? reading.read : reading.guessed).add(name);
    return value;
  }
}

/** What filling in may do, and the variables that it has used. */
export interface Reading {
  /** Whether a Secret or ConfigMap that the checkout lacks may be taken as empty. */
  mayGuess: boolean;
  read: Set<string>;
  guessed: Set<string>;
}

export function newReading(mayGuess: boolean): Reading {
  return { mayGuess, read: new Set(), guessed: new Set() };
}

export function keysOf(object: KubeObject | undefined): string[] {
  return [object?.data, object?.stringData].flatMap((data) => (isMap(data) ? Object.keys(data) : []));
}

/** Replaces each outermost `${...}`. */
function replaceUses(text: string, replacement: (use: string) => string): string {
  let [result, copied, start, depth] = ['', 0, 0, 0];
  for (const { 0: sign, index } of text.matchAll(/\$\$|\$\{|\}/g)) {
    if (sign === '${' && depth++ === 0) start = index;
    if (sign !== '}' || depth === 0 || --depth > 0) continue;
    result += text.slice(copied, start) + replacement(text.slice(start, index + 1));
    copied = index + 1;
  }
  return result + text.slice(copied);
}

function textOf(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value ?? '').replace(/^""$/, '');
}
