/** This hidden command takes the words up to the cursor, and prints `word<TAB>description` for each candidate. */
export const COMPLETE_COMMAND = '__complete';

// The scripts know no command or flag, so they stay right across upgrades. With no candidate, they offer files.
const bash = `# Completion for towline in bash.
_towline() {
  local line
  COMPREPLY=()
  while IFS= read -r line; do
    COMPREPLY+=("\${line%%$'\\t'*}")
  done < <(towline ${COMPLETE_COMMAND} -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _towline towline
`;

const zsh = `#compdef towline
_towline() {
  local line
  local -a candidates
  for line in \${(f)"$(towline ${COMPLETE_COMMAND} -- "\${(@Q)words[2,CURRENT]}" 2>/dev/null)"}; do
    candidates+=("\${\${line//:/\\\\:}/$'\\t'/:}")
  done
  if (( \${#candidates} )); then _describe towline candidates; else _files; fi
}
if [[ $funcstack[1] == _towline ]]; then _towline "$@"; else compdef _towline towline; fi
`;

const fish = `# Completion for towline in fish.
function __towline_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l candidates (towline ${COMPLETE_COMMAND} -- $words[2..] "$current" 2>/dev/null)
    if set -q candidates[1]
        printf '%s\\n' $candidates
    else
        __fish_complete_path "$current"
    end
end
complete -c towline -f -a '(__towline_complete)'
`;

export const SCRIPTS = { bash, zsh, fish };
export type Shell = keyof typeof SCRIPTS;
