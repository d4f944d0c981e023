import { shellWord } from '../../../../host/suggest.ts';
import { oneLine } from '../../../output/terminal.ts';
import { APPS_NAMESPACE } from '../draft.ts';
import type { Copy } from './copies.ts';

export const SCRIPT_NAME = 'copy-secrets.sh';

const START = `#!/bin/sh
# Copies the Secrets and ConfigMaps that the Apps need, in kubectl's current cluster. It prints no value.
# A copy that exists is left as it is, so delete one to renew it.
failed=0

# has KIND NAMESPACE NAME
has() { kubectl get "$1" --namespace "$2" --output name -- "$3" >/dev/null 2>&1; }
need() { has "$@" || echo "Create the $1 $2/$3 yourself, as the comment in $0 says." >&2; }

# copy KIND FROM_NAMESPACE FROM_NAME NAMESPACE NAME TEMPLATE
# The --- has kubectl read YAML, which knows the escapes of Go's %q.
copy() {
  has "$1" "$4" "$5" && return
  content=$(kubectl get "$1" --namespace "$2" --output "go-template=$6" -- "$3") &&
    printf -- '---\\n{"apiVersion":"v1","kind":"%s","metadata":{"namespace":"%s","name":"%s"},%s}' "$1" "$4" "$5" "$content" |
    kubectl create --filename - || failed=1
}
map='{{$comma := ""}}{{range $key, $value := .}}{{$comma}}"{{$key}}":{{printf "%q" $value}}{{$comma = ","}}{{end}}'
secret='"type":"{{.type}}","data":{ {{with .data}}'$map'{{end}} }'
configmap='"data":{ {{with .data}}'$map'{{end}} },"binaryData":{ {{with .binaryData}}'$map'{{end}} }'

has Namespace default ${APPS_NAMESPACE} || kubectl create namespace ${APPS_NAMESPACE} || exit
`;

/** The list of what to copy, as commands that hold names alone. */
export function scriptFor(copies: readonly Copy[]): string {
  const lines = copies.map(({ kind, from, to, keys, note, isOptional }) => {
    const comment = note === undefined ? '' : `# ${oneLine(note)}\n`;
    const words = (...texts: string[]): string => texts.map(shellWord).join(' ');
    if (from === undefined) return `${comment}need ${words(kind, to.namespace, to.name)}`;
    const condition = isOptional ? `! has ${words(kind, from.namespace, from.name)} || ` : '';
    const template = keys ? shellWord(templateOf(keys)) : `"$${kind.toLowerCase()}"`;
    return `${comment}${condition}copy ${words(kind, from.namespace, from.name, to.namespace, to.name)} ${template}`;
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
