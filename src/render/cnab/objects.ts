import type { AppName } from '../../api/app.ts';
import { BUNDLE_FILE, RELOCATION_FILE } from '../../api/files.ts';
import type { JsonMap } from '../../api/json.ts';
import { ANNOTATION, fitLabel, LABEL, stateNameOf } from '../../api/marks.ts';
import type { CnabSpec } from '../../api/spec/steps.ts';
import { someOf } from '../../api/wording.ts';
import { invalidValues } from '../errors.ts';
import { tooLarge } from '../limits.ts';
import { BUILT_IN_ACTIONS, quoted, type Bundle } from './bundle.ts';
import { hasFileParameters, porterVariablesOf } from './extensions.ts';
import type { InvocationImage } from './image.ts';
import { inputsOf, type ParameterInput } from './inputs.ts';
import { spelling } from './names.ts';
import type { ParameterValue } from './parameters.ts';
import { podSpecOf } from './pod.ts';

export interface Installable {
  bundle: Bundle;
  image: InvocationImage;
  /** The text of the relocation mapping. */
  relocation: string | undefined;
  values: ReadonlyMap<string, ParameterValue>;
  spec: CnabSpec;
  release: AppName;
}

type Marks = Record<string, string>;

const MAX_PARAMETER_BYTES = 256 * 1024;
const MAX_NAME_LENGTH = 63;

/**
 * Install and upgrade are hooks of every deploy, and the installation's state decides which of them runs. They come
 * after the App's other objects, which may give them their account, and before its other post hooks.
 */
const EVERY_DEPLOY = 'post-install, post-upgrade, post-rollback';
const BUILT_IN_MARKS: Record<(typeof BUILT_IN_ACTIONS)[number], Marks> = {
  install: { [ANNOTATION.hook]: EVERY_DEPLOY, [ANNOTATION.wave]: '-2' },
  upgrade: { [ANNOTATION.hook]: EVERY_DEPLOY, [ANNOTATION.wave]: '-1' },
  uninstall: { [ANNOTATION.hook]: 'pre-delete', [ANNOTATION.wave]: '1' },
};

/** A Job for each action, and the ConfigMaps and Secrets that they read. */
export function objectsOf(installable: Installable): JsonMap[] {
  const { bundle, values, spec, release, image, relocation } = installable;
  const installation = fitLabel(`${release.name.replaceAll('.', '-')}-cnab`);
  const object = (apiVersion: string, kind: string, name: string, annotations?: Marks): JsonMap => ({
    apiVersion,
    kind,
    metadata: { name, labels: { [LABEL.installation]: installation }, annotations },
  });
  const holders = (name: string, actions: readonly string[], marks?: Marks): JsonMap[] => {
    const parameters = actions.flatMap((action) => inputsOf(action, bundle, values).parameters);
    const [data, secrets] = dataOf(parameters, bundle);
    const files = { [BUNDLE_FILE]: bundle.text, [RELOCATION_FILE]: relocation };
    return [
      { ...object('v1', 'ConfigMap', name, marks), data: { ...files, ...data } },
      ...(Object.keys(secrets).length > 0 ? [{ ...object('v1', 'Secret', name, marks), data: secrets }] : []),
    ];
  };
  const job = (action: string, suffix: string, holder: string, marks: Marks): JsonMap => {
    const inputs = inputsOf(action, bundle, values, spec.credentials);
    const lack =
      inputs.missing.length > 0 ? `the action ${quoted(action)} requires ${someOf(inputs.missing, 5)}` : undefined;
    // A custom action may never be asked for, so what it lacks fails only its plan.
    if (lack !== undefined && !bundle.actions.has(action)) {
      const hint = 'Set parameters in spec.values or spec.valuesFrom, and credentials in the cnab step.';
      throw invalidValues('InvalidValues', bundle.path, lack, hint);
    }
    const variables = {
      CNAB_ACTION: action,
      CNAB_INSTALLATION_NAME: release.name,
      CNAB_BUNDLE_NAME: bundle.name,
      CNAB_BUNDLE_VERSION: bundle.version,
      ...porterVariablesOf(bundle, release.name, release.namespace),
    };
    const pod = podSpecOf({
      image,
      serviceAccountName: spec.serviceAccountName,
      inputs,
      variables,
      holder,
      state: stateNameOf(installation),
      isRelocated: relocation !== undefined,
      hasWritableFiles: hasFileParameters(bundle),
    });
    const annotations = { ...marks, ...(lack !== undefined && { [ANNOTATION.unavailable]: lack }) };
    const name = fitLabel(`${installation}-${suffix}`);
    return { ...object('batch/v1', 'Job', name, annotations), spec: { backoffLimit: 0, template: { spec: pod } } };
  };

  const custom = [...bundle.actions.keys()].sort();
  // Uninstall has copies of its own, which are stored with it, and so exist whatever has become of the deployed ones.
  const uninstallHolder = `${installation}-uninstall`;
  return [
    ...holders(installation, [...BUILT_IN_ACTIONS, ...custom]),
    ...holders(uninstallHolder, ['uninstall'], BUILT_IN_MARKS.uninstall),
    ...BUILT_IN_ACTIONS.map((action) => {
      const marks = { ...BUILT_IN_MARKS[action], [ANNOTATION.action]: action };
      return job(action, action, action === 'uninstall' ? uninstallHolder : installation, marks);
    }),
    ...custom.map((action) => {
      const plan = spelling(action, custom, /[^a-z0-9.-]+/g, MAX_NAME_LENGTH);
      const { modifies, stateless } = bundle.actions.get(action) ?? {};
      const marks = { [ANNOTATION.plan]: plan, ...(modifies && !stateless && { [ANNOTATION.action]: 'modify' }) };
      return job(action, `run-${spelling(action, custom, /[^a-z0-9-]+/g, MAX_NAME_LENGTH)}`, installation, marks);
    }),
  ];
}

/** The parameters' part of the ConfigMap's data, and the Secret's data. */
function dataOf(parameters: readonly ParameterInput[], { path }: Bundle): [Marks, Marks] {
  const [data, secrets]: [Marks, Marks] = [{}, {}];
  let bytes = 0;
  for (const { key, text, isSecret } of new Map(parameters.map((one) => [one.key, one])).values()) {
    bytes += Buffer.byteLength(text);
    if (isSecret) secrets[key] = Buffer.from(text).toString('base64');
    else data[key] = text;
  }
  if (bytes <= MAX_PARAMETER_BYTES) return [data, secrets];
  throw tooLarge(path, `the parameters add up to over ${MAX_PARAMETER_BYTES / 1024} KiB`, 'Make them smaller.');
}
