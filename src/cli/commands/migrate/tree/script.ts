import { oneLine, shellWord } from '../../../output/terminal.ts';
import { APPS_NAMESPACE } from '../draft.ts';
import type { Copy } from './copies.ts';

export const SCRIPT_NAME = 'copy-secrets.sh';

const START = `#!/bin/sh
# Copies the Secrets and ConfigMaps that the Apps need, in kubectl's current cluster. It prints no value.
# A copy that exists is left as it is, so delete one to renew it.
failed=0

# copy KIND FROM_NAMESPACE FROM_NAME NAMESPACE NAME TEMPLATE
copy() {
  kubectl get "$1" --namespace "$4" --output name -- "$5" 2>/dev/null && return
  content=$(kubectl get "$1" --namespace "$2" --output "go-template=$6" -- "$3") &&
    printf '{"apiVersion":"v1","kind":"%s","metadata":{"namespace":"%s","name":"%s"},%s}' "$1" "$4" "$5" "$content" |
    kubectl create --filename - || failed=1
}
map='{{$comma := ""}}{{range $key, $value := .}}{{$comma}}"{{$key}}":{{printf "%q" $value}}{{$comma = ","}}{{end}}'
secret='"type":"{{.type}}","data":{ {{with .data}}'$map'{{end}} }'
configmap='"data":{ {{with .data}}'$map'{{end}} },"binaryData":{ {{with .binaryData}}'$map'{{end}} }'

kubectl get namespace ${APPS_NAMESPACE} --output name 2>/dev/null || kubectl create namespace ${APPS_NAMESPACE} || exit
`;

/** The list of what to copy, as commands that hold names alone. */
export function scriptFor(copies: readonly Copy[]): string {
  const lines = copies.map(({ kind, from, to, keys, note }) => {
    const comment = note === undefined ? '' : `# ${oneLine(note)}\n`;
    if (from === undefined) {
      const missing = shellWord(
        `Create the ${kind} ${to.namespace}/${to.name}, as the comment in ${SCRIPT_NAME} says.`,
      );
      const [namespace, name] = [to.namespace, to.name].map(shellWord);
      return `${comment}kubectl get ${kind} --namespace ${namespace} --output name -- ${name} 2>/dev/null || echo ${missing} >&2`;
    }
    const words = [kind, from.namespace, from.name, to.namespace, to.name].map(shellWord).join(' ');
    return `${comment}copy ${words} ${keys ? shellWord(templateOf(keys)) : `"$${kind.toLowerCase()}"`}`;
  });
  return `${START}\n${lines.join('\n')}\nexit $failed\n`;
}

/** A key that the original lacks is left out. */
function templateOf(keys: Record<string, string>): string {
  const entries = Object.entries(keys).map(
    ([key, old]) =>
      `{{with index .data ${JSON.stringify(old)}}}{{$comma}}{{printf "%q:%q" ${JSON.stringify(key)} .}}{{$comma = ","}}{{end}}`,
  );
  return `"data":{ {{$comma := ""}}${entries.join('')} }`;
}
