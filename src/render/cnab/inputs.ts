import { posix } from 'node:path';
import { BUNDLE_FILE, RELOCATION_FILE } from '../../api/files.ts';
import { digestOf } from '../../api/json.ts';
import type { CnabSpec } from '../../api/spec/steps.ts';
import { invalidValues } from '../errors.ts';
import { below } from '../paths.ts';
import { appliesTo, invalidBundle, quoted, type Bundle, type Destination } from './bundle.ts';
import { hasFileParameters } from './extensions.ts';
import type { ParameterValue } from './parameters.ts';

export const RUN_TOOL = '/cnab/app/run';
export const OUTPUTS = '/cnab/app/outputs';
export const BUNDLE_PATH = `/cnab/${BUNDLE_FILE}`;
export const RELOCATION_PATH = `/cnab/app/${RELOCATION_FILE}`;

/** Linux starts no program with a longer environment variable. */
const MAX_VARIABLE_BYTES = 128 * 1024 - 1;

export interface ParameterInput extends Destination {
  /** Its key in the ConfigMap or the Secret. */
  key: string;
  text: string;
  isSecret: boolean;
}

export interface CredentialInput extends Destination {
  secretRef: { name: string; key: string };
}

/** What one action gets. */
export interface ActionInputs {
  parameters: ParameterInput[];
  credentials: CredentialInput[];
  /** What it requires and does not get, such as `the parameter "port"`. */
  missing: string[];
}

export function inputsOf(
  action: string,
  bundle: Bundle,
  values: ReadonlyMap<string, ParameterValue>,
  supplied: CnabSpec['credentials'] = [],
): ActionInputs {
  const inputs: ActionInputs = { parameters: [], credentials: [], missing: [] };
  const destinations = new Destinations(bundle);
  for (const [name, parameter] of bundle.parameters) {
    const value = values.get(name);
    if (value === undefined || !appliesTo(parameter, action)) continue;
    const what = `the parameter ${quoted(name)}`;
    const { env, path } = destinations.claim(what, parameter.destination);
    const { text = '', isSecret, isBase64 } = value;
    if (parameter.required && !value.isSet) inputs.missing.push(what);
    if (value.text === undefined && isBase64 && hasFileParameters(bundle)) continue;
    if (env !== undefined && (text.includes('\0') || Buffer.byteLength(`${env}=${text}`) > MAX_VARIABLE_BYTES)) {
      const cause = `${what} goes into an environment variable, which can hold neither a null byte nor over 128 KiB`;
      throw invalidValues('InvalidValues', bundle.path, cause);
    }
    inputs.parameters.push({ key: keyOf(name), text, isSecret, env, path });
  }
  for (const [name, credential] of bundle.credentials) {
    if (!appliesTo(credential, action)) continue;
    const what = `the credential ${quoted(name)}`;
    const destination = destinations.claim(what, credential);
    const secretRef = supplied.find((one) => one.name === name)?.secretRef;
    if (secretRef !== undefined) inputs.credentials.push({ ...destination, secretRef });
    else if (credential.required && !bundle.actions.get(action)?.stateless) inputs.missing.push(what);
  }
  return inputs;
}

function keyOf(parameter: string): string {
  return /^[\w.-]{1,200}$/.test(parameter) ? `parameter.${parameter}` : `parameter-${digestOf(parameter)}`;
}

/** The variables and files of one action. No two inputs may share one, and none may replace the runtime's own. */
class Destinations {
  private readonly variables = new Map<string, string>();
  private readonly files = new Map(
    [RUN_TOOL, OUTPUTS, BUNDLE_PATH, RELOCATION_PATH].map((path) => [path, 'CNAB itself']),
  );

  constructor(private readonly bundle: Bundle) {}

  claim(what: string, { env, path: written }: Destination): Destination {
    const refuse = (problem: string): never => {
      throw invalidBundle(this.bundle, `${what} ${problem}`);
    };
    if (env === undefined && written === undefined) refuse('has neither an env nor a path');
    if (env !== undefined) {
      const holder = env.startsWith('CNAB_') ? 'CNAB itself' : this.variables.get(env);
      if (!/^[A-Za-z_.-][\w.-]{0,252}$/.test(env))
        refuse(`goes to ${quoted(env)}, which is not the name of a variable`);
      if (holder !== undefined) refuse(`goes to the variable ${env}, which is for ${holder}`);
      this.variables.set(env, what);
    }
    if (written === undefined) return { env, path: undefined };
    const path = posix.join('/', written);
    if (/[\p{C}:\\]|\/$/u.test(path) || path.length > 1024)
      refuse(`goes to ${quoted(path)}, which is not a Linux file`);
    const taken = [...this.files].find(([other]) => (below(other, path) ?? below(path, other)) !== undefined);
    if (taken !== undefined) refuse(`goes to ${path}, and ${taken[0]} is for ${taken[1]}`);
    this.files.set(path, what);
    return { env, path };
  }
}
