import type { RenderedObject } from '../api/object.ts';
import { referencesIn, type ReferencedData } from '../api/references.ts';
import type { AppSpec } from '../api/spec/app.ts';
import { redactor, secretValuesOf, type Redact } from '../apply/redact.ts';
import { credentialTextsOf } from '../fetch/credential-texts.ts';
import { secretTextsOf } from '../render/renderer.ts';
import type { LoadedReferences } from './services/referenced.ts';

const ONLY_URLS = redactor([]);
const textsBehind = new WeakMap<Redact, string[]>();
const redactors = new WeakMap<object, Redact | undefined>();

/** Masks the secrets that a run has met. It grows as the run reads Secrets and renders. */
export class Redaction {
  private readonly inputs = new Set<Redact>();
  private readonly outputs = new Set<Redact>();

  readonly all: Redact = (text) => ONLY_URLS(apply([...this.inputs, ...this.outputs], text));
  /** Masks only what a render read. This is for the names of objects, which cannot derive from a rendered Secret. */
  readonly ofInputs: Redact = (text) => apply(this.inputs, text);

  get inputTexts(): string[] {
    return [...this.inputs].flatMap((redact) => textsBehind.get(redact) ?? []);
  }

  addReferences({ fetch, template, valuesFrom }: AppSpec, loaded: LoadedReferences): void {
    const secretsIn = (part: unknown): ReferencedData[] =>
      referencesIn(part).flatMap(({ kind, name }) => (kind === 'Secret' ? (loaded.find(kind, name) ?? []) : []));
    for (const secret of secretsIn([fetch.map(({ inline }) => inline), template, valuesFrom])) {
      add(this.inputs, secret, () => secretTextsOf(secret.data));
    }
    for (const { data } of secretsIn(fetch.map((source) => ({ ...source, inline: undefined })))) {
      add(this.outputs, data, () => credentialTextsOf(data));
    }
  }

  addRendered(objects: readonly RenderedObject[]): void {
    add(this.outputs, objects, () => objects.flatMap(({ manifest }) => secretValuesOf(manifest)));
  }

  /** Adds the values that a render decrypted or looked up. */
  addTexts(texts: string[]): void {
    add(this.inputs, texts, () => texts);
  }

  include(other: Redaction): void {
    for (const redact of other.inputs) this.inputs.add(redact);
    for (const redact of other.outputs) this.outputs.add(redact);
  }
}

function add(set: Set<Redact>, origin: object, read: () => string[]): void {
  if (!redactors.has(origin)) {
    const texts = read();
    const made = texts.length > 0 ? redactor(texts) : undefined;
    if (made !== undefined) textsBehind.set(made, texts);
    redactors.set(origin, made);
  }
  const redact = redactors.get(origin);
  if (redact !== undefined) set.add(redact);
}

function apply(steps: Iterable<Redact>, text: string): string {
  return [...steps].reduce((result, redact) => redact(result), text);
}
