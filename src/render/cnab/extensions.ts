import { isMap, listAt, textAt, valueAt } from '../../api/json.ts';
import { someOf } from '../../api/wording.ts';
import { parseYamlDocuments } from '../../api/yaml.ts';
import { quoted, unsupported, type Bundle } from './bundle.ts';

const FILE_PARAMETERS = 'sh.porter.file-parameters';
const PARAMETER_SOURCES = 'io.cnab.parameter-sources';
/** Porter adds this parameter and an output of the same name to every bundle, whether it keeps any state or not. */
const PORTER_STATE = 'porter-state';

export function refuseUnknownExtensions(bundle: Bundle): void {
  const unknown = bundle.requiredExtensions?.filter((name) => ![FILE_PARAMETERS, PARAMETER_SOURCES].includes(name));
  if (!unknown?.length) return;
  const what = `the extension${unknown.length > 1 ? 's' : ''} ${someOf(unknown.map(quoted), 5)}`;
  throw unsupported(bundle, what, `It supports ${FILE_PARAMETERS}, and in part ${PARAMETER_SOURCES}.`);
}

/** Porter's run tool decodes a file parameter in place, and takes a file that is missing for one that is not set. */
export function hasFileParameters({ requiredExtensions = [] }: Bundle): boolean {
  return requiredExtensions.includes(FILE_PARAMETERS);
}

/** Outputs are not kept, so a parameter that is to come from one needs a value. */
export function refuseParametersFromOutputs(bundle: Bundle, isSet: (parameter: string) => boolean): void {
  const sources = bundle.requiredExtensions?.includes(PARAMETER_SOURCES) && bundle.custom.get(PARAMETER_SOURCES);
  const names = isMap(sources) ? Object.keys(sources) : [];
  if (names.includes(PORTER_STATE) && mayKeepState(bundle)) {
    const hint = 'Towline keeps no outputs. Have the bundle store its state elsewhere, such as in a Terraform backend.';
    throw unsupported(bundle, `its state to be passed from one action to the next (${PORTER_STATE})`, hint);
  }
  const unset = names.filter((name) => name !== PORTER_STATE && !isSet(name)).map(quoted);
  if (unset.length === 0) return;
  const hint = 'Towline keeps no outputs. If such a parameter never changes, set it in the values.';
  throw unsupported(bundle, `${someOf(unset, 5)} to be set from outputs (${PARAMETER_SOURCES})`, hint);
}

/** Only the porter.yaml that Porter embeds in the bundle says whether there is any state. */
function mayKeepState({ custom, path }: Bundle): boolean {
  const text = Buffer.from(textAt(custom.get('sh.porter'), 'manifest') ?? '', 'base64').toString();
  const [manifest] = parseYamlDocuments(text, `${path}, its porter.yaml`, { laterKeyWins: true });
  return valueAt(manifest?.value, 'name') === undefined || listAt(manifest?.value, 'state').length > 0;
}

/** Porter's run tool reads these for `${ installation.name }` and its like. */
export function porterVariablesOf({ custom }: Bundle, name: string, namespace: string): Record<string, string> {
  if (!custom.has('sh.porter')) return {};
  return { PORTER_INSTALLATION_NAME: name, PORTER_INSTALLATION_NAMESPACE: namespace };
}
