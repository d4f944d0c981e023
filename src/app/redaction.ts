import type { KubeObject, RenderedObject } from '../api/object.ts';
import { referencesIn, type Reference, type ReferencedData } from '../api/references.ts';
import type { AppSpecInput } from '../api/spec/app.ts';
import { inputReferencesOf, loginReferencesOf } from '../api/spec/secret-uses.ts';
import { indexOf, masked, maskedByLine, secretValuesOf, type Redact } from '../apply/redact.ts';
import { credentialsIn, withoutCredentials } from '../apply/redact/credentials.ts';
import type { SecretIndex } from '../apply/redact/secret-index.ts';
import { credentialTextsOf, urlCredentialsOf } from '../fetch/credential-texts.ts';
import { runBlocking } from '../host/concurrency.ts';
import { readSecretTexts } from '../render/values/secret-texts.ts';
import type { LoadedReferences } from './services/referenced.ts';

interface Indexed {
  index: SecretIndex;
  texts: readonly string[];
}

/** The indexes of what renders read, and of all else, by the object that their secrets came from. */
const INPUTS = new WeakMap<object, Promise<Indexed | undefined>>();
const OUTPUTS = new WeakMap<object, Promise<SecretIndex | undefined>>();

/** Masks the secrets that a run has met. It grows as the run reads Secrets and renders. */
export class Redaction {
  private readonly inputs = new Map<SecretIndex, readonly string[]>();
  private readonly outputs = new Set<SecretIndex>();

  readonly all: Redact = (text) => withoutCredentials(masked(text, [...this.inputs.keys(), ...this.outputs]));
  /** Like `all`, and keeps each line break. */
  readonly byLine: Redact = (text) => withoutCredentials(maskedByLine(text, [...this.inputs.keys(), ...this.outputs]));
  /** Masks only what a render read. This is for the names of objects, which cannot derive from a rendered Secret. */
  readonly ofInputs: Redact = (text) => withoutCredentials(masked(text, [...this.inputs.keys()]));

  get inputTexts(): string[] {
    return ([] as string[]).concat(...this.inputs.values());
  }

  async addReferences(spec: AppSpecInput, loaded: Pick<LoadedReferences, 'find'>): Promise<void> {
    const { fetch, cluster, promotion } = spec;
    const secretsIn = (references: readonly Reference[]): ReferencedData[] =>
      references.flatMap(({ kind, name }) => (kind === 'Secret' ? (loaded.find(kind, name) ?? []) : []));
    for (const secret of secretsIn(inputReferencesOf(spec))) {
      await this.addInput(secret, () => readSecretTexts(secret.data));
    }
    for (const { data } of secretsIn(loginReferencesOf(spec))) {
      await this.addOutput(data, async () => credentialTextsOf(data));
    }
    for (const kubeconfig of secretsIn(referencesIn([cluster, promotion])).flatMap(({ data }) => [...data.values()])) {
      await this.addOutput(kubeconfig, async () => [...credentialsIn(kubeconfig.toString())]);
    }
    await this.addOutput(fetch, async () => urlCredentialsOf(fetch));
  }

  addRendered(objects: readonly RenderedObject[]): Promise<void> {
    return this.addOutput(objects, async () => {
      const values: string[][] = [];
      for (const { manifest } of objects) {
        if (manifest.kind === 'Secret') values.push(await runBlocking(() => secretValuesOf(manifest)));
      }
      return values.flat();
    });
  }

  addSecret(secret: KubeObject): Promise<void> {
    return this.addOutput(secret, async () => secretValuesOf(secret));
  }

  /** Adds a token that a cloud has issued for the target cluster. */
  addToken(token: { text: string }): Promise<void> {
    return this.addOutput(token, async () => [token.text]);
  }

  /** Adds the values that a render decrypted or looked up. */
  addTexts(texts: string[]): Promise<void> {
    return this.addInput(texts, async () => texts);
  }

  include(other: Redaction): void {
    for (const [index, texts] of other.inputs) this.inputs.set(index, texts);
    for (const index of other.outputs) this.outputs.add(index);
  }

  private async addInput(origin: object, read: () => Promise<string[]>): Promise<void> {
    const input = await once(INPUTS, origin, read, async (texts) => ({ index: await indexOf(texts), texts }));
    if (input !== undefined) this.inputs.set(input.index, input.texts);
  }

  private async addOutput(origin: object, read: () => Promise<string[]>): Promise<void> {
    const index = await once(OUTPUTS, origin, read, indexOf);
    if (index !== undefined) this.outputs.add(index);
  }
}

/** Indexes the secrets of one origin for all runs and Apps. Undefined if it has none. */
function once<T>(
  cache: WeakMap<object, Promise<T | undefined>>,
  origin: object,
  read: () => Promise<string[]>,
  index: (texts: string[]) => Promise<T>,
): Promise<T | undefined> {
  const known = cache.get(origin);
  if (known !== undefined) return known;
  const made = read().then((texts) => (texts.length > 0 ? index(texts) : undefined));
  cache.set(origin, made);
  made.catch(() => cache.delete(origin));
  return made;
}
