import { messageOf, type Failure } from '../../api/failure.ts';
import { invalid } from '../errors.ts';
import { MIB, TEMPLATE_MEMORY_BYTES, tooLarge } from '../limits.ts';
import type { GuestError } from './guest/contract.ts';
import type { BinaryNode, CallNode, ListNode, LookupNode, Node } from './library.ts';

export interface TemplateSource {
  path: string;
  text: string;
}

/** A source location in a template. */
export interface Site {
  source: TemplateSource;
  line: number;
  node?: Node;
}

const ESCAPE_IT = 'put it between {% raw %} and {% endraw %}';
const FOR_ANOTHER_PROGRAM = `If this text is meant for Prometheus or another program, ${ESCAPE_IT}.`;
const HELM_SYNTAX = /\{\{.{0,200}\.(Values|Release|Chart)\b/;
const GO_SYNTAX = /\{\{(?:[^}]{0,200}[\s(])?[$.][A-Za-z]|\$\{[{#]/;

export function fileAndLine({ source, line }: Site): string {
  return `${source.path}:${line}`;
}

export function templateFailure(where: string, cause: string, hint?: string): Failure {
  return invalid('TemplateError', where, cause, hint);
}

export function syntaxFailure(source: TemplateSource, line: number | undefined, cause: string): Failure {
  const text = source.text.split('\n')[(line ?? 0) - 1] ?? '';
  const hint = HELM_SYNTAX.test(text)
    ? 'This is Helm syntax. In nunjucks, write {{ values.x }} and {{ app.name }}.'
    : GO_SYNTAX.test(text)
      ? FOR_ANOTHER_PROGRAM
      : `Fix the tag or, if it is plain text, ${ESCAPE_IT}.`;
  return templateFailure(line ? fileAndLine({ source, line }) : source.path, `invalid template: ${cause}`, hint);
}

/** Names the expression as it was written, and never its value. */
export function runtimeFailure(
  error: GuestError & { hostError?: unknown },
  site: Site | undefined,
  path: string,
): Failure {
  const { message, hostError } = error;
  const where = site === undefined ? path : fileAndLine(site);
  const name = site?.node === undefined ? 'the template' : nameOf(site.node);
  if (hostError !== undefined && !(hostError instanceof RangeError))
    return templateFailure(where, messageOf(hostError));
  switch (hostError === undefined ? error.kind : 'depth') {
    case 'memory': {
      const cause = `the template needs more than ${TEMPLATE_MEMORY_BYTES / MIB} MiB of memory`;
      return tooLarge(where, cause, 'Look for a loop that runs away, or split the file.');
    }
    case 'depth':
      return templateFailure(where, 'macros or includes are nested too deep', 'Look for one that calls itself.');
    case 'explicit':
      return templateFailure(where, message);
    case 'missing': {
      const hint = /^(values|app)\b/.test(name)
        ? 'Set it, or deal with its absence through default or if.'
        : `Values are under "values.". ${FOR_ANOTHER_PROGRAM}`;
      return invalid('MissingValue', where, `${name} is missing`, hint);
    }
    default: {
      const [, unknownImport] = /(cannot import '.*')/.exec(message) ?? [];
      // QuickJS quotes values in its messages, so quoted text is removed.
      return templateFailure(where, unknownImport ?? `${name}: ${message.replace(/(['"]).*\1/s, '…')}`);
    }
  }
}

function nameOf(node: Node): string {
  switch (node.typename) {
    case 'Symbol':
      return String(node.value);
    case 'Literal':
      return typeof node.value === 'string' ? '"…"' : String(node.value);
    case 'Group':
      return (node as ListNode).children.map(nameOf).join(', ');
    case 'LookupVal': {
      const { target, val } = node as LookupNode;
      if (val.typename !== 'Literal') return `${nameOf(target)}[${nameOf(val)}]`;
      const isWord = typeof val.value === 'string' && /^\w+$/.test(val.value);
      return nameOf(target) + (isWord ? `.${String(val.value)}` : `[${JSON.stringify(val.value)}]`);
    }
    case 'FunCall':
      return `${nameOf((node as CallNode).name)}()`;
    case 'Filter': {
      const { name, args } = node as CallNode;
      return [...args.children.slice(0, 1), name].map(nameOf).join(' | ');
    }
    case 'Or':
    case 'And': {
      const { left, right } = node as BinaryNode;
      return `${nameOf(left)} ${node.typename.toLowerCase()} ${nameOf(right)}`;
    }
    case 'InlineIf': {
      const { body, else_ } = node as Node & { body: Node; else_: Node | null };
      return else_ === null ? nameOf(body) : `${nameOf(body)} or ${nameOf(else_)}`;
    }
    default:
      return 'the expression';
  }
}
