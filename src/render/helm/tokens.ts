/** The end of an action, a comment, a string, an escape, a field or variable, a word, or punctuation. */
const TOKEN = /-?\}\}|\/\*.*?(?:\*\/|$)|"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|`[^`]*`?|'[^']'|\\.|[.$][\w.]*|\w+|[()|]/gs;

/** The tokens in the `{{ }}` actions of a Go template. Each action ends with the token `}}`. Any text is accepted. */
export function* tokensOf(template: string): Generator<{ token: string; index: number }> {
  const pattern = new RegExp(TOKEN);
  for (let start = template.indexOf('{{'); start >= 0; start = template.indexOf('{{', pattern.lastIndex)) {
    pattern.lastIndex = start;
    let token = '';
    while (token !== '}}') {
      const match = pattern.exec(template);
      if (match === null) return;
      token = match[0] === '-}}' ? '}}' : match[0];
      yield { token, index: match.index };
    }
  }
}
