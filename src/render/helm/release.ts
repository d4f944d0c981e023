import { tokensOf } from './tokens.ts';

/** The three fields, `.Release` used whole, and `.Subcharts`, which holds root contexts. */
const MENTION =
  /\b(Revision|IsInstall|IsUpgrade|Subcharts)\b|\.Release\b(?!\.(Name|Namespace|Service)\b)|["`]Release\\?["`]/;
/** These functions pass the context on to another template, which is checked in turn. */
const PASSES_CONTEXT = new Set(['include', 'template', 'tpl']);

/** Matches the `.helmignore` rules that could hide `revisionTemplate`: a negation, or a name of only wildcards. */
export const BROAD_IGNORE_RULE = /^[ \t]*!|\[|(^|\/)[ \t]*[*?0]+\/?[ \t\r]*$/m;

/**
 * The path and text of a template that sets `.Release.Revision`, for which `helm template` has no flag. All charts
 * share one `.Release` map, and Helm runs the most deeply nested template first. `depth` is that of the chart's files.
 */
export function revisionTemplate(revision: number, depth: number): [string, Uint8Array] {
  return [`templates${'/00'.repeat(depth + 1)}`, Buffer.from(`{{ $_ := set .Release "Revision" ${revision} }}`)];
}

/** Whether a template could read `.Release.Revision`, `.IsInstall` or `.IsUpgrade`. True when in doubt. */
export function readsRelease(template: string): boolean {
  return MENTION.test(template) || usesRootContext(template);
}

/** Whether the root context is used whole, as in `toJson $`, other than to pass it to another template. */
function usesRootContext(template: string): boolean {
  /** For each open block, whether `.` may be the root context. */
  const blocks = [true];
  /** For each open parenthesis, the function that is being called. */
  const calls = [''];
  let keyword: string | undefined;
  for (const { token } of tokensOf(template)) {
    keyword ??= token;
    const dotIsRoot = blocks.at(-1) ?? true;
    if (token === '$' || (token === '.' && dotIsRoot)) {
      if (!PASSES_CONTEXT.has(calls.at(-1) ?? '')) return true;
    }
    if (token === '(') calls.push('');
    else if (token === ')') calls.pop();
    else if (/^([a-z|]|\}\})/.test(token)) calls.splice(-1, 1, token);
    if (token !== '}}') continue;

    if (keyword === 'with' || keyword === 'range') blocks.push(false);
    else if (keyword === 'define' || keyword === 'block') blocks.push(true);
    else if (keyword === 'if') blocks.push(dotIsRoot);
    else if (keyword === 'else') blocks.splice(-1, 1, blocks.at(-2) ?? true);
    else if (keyword === 'end') blocks.pop();
    keyword = undefined;
  }
  return blocks.length !== 1;
}
