import { messageOf } from '../../api/failure.ts';
import { numberAt } from '../../api/json.ts';
import { countNewlines } from '../../api/yaml/split.ts';
import { Memo } from '../worker/memo.ts';
import { syntaxFailure, type Site, type TemplateSource } from './errors.ts';
import { withSiteMark } from './guest/contract.ts';
import type { HOOKS } from './guest/hooks.ts';
import { Compiler, nodes } from './library.ts';
import type * as Ast from './library.ts';
import { parseTemplate } from './parser.ts';

type Hook = keyof typeof HOOKS;

const MAX_CACHED_LENGTH = 128 * 1024;
const ARITHMETIC = /^(Add|Sub|Mul|Div|Mod)$/;
const FILTERS_FOR_ABSENCE = /^(default|d|required|ternary)$/;
const FILTERS_FOR_NULL = /^(toYaml|toJson|dump)$/;
const OPERANDS = { left: 'operand', right: 'operand' } as const;

/** For each type of node, the hook that is wrapped around each of these fields. */
const HOOKED_FIELDS: Readonly<Record<string, Record<string, Hook>>> = {
  ...Object.fromEntries(['Add', 'Sub', 'Mul', 'Div', 'Mod', 'FloorDiv', 'Pow'].map((type) => [type, OPERANDS])),
  Neg: { target: 'operand' },
  Concat: { left: 'text', right: 'text' },
  If: { cond: 'truthy' },
  IfAsync: { cond: 'truthy' },
  InlineIf: { cond: 'truthy' },
  Not: { target: 'truthy' },
  Compare: { expr: 'plain' },
  Switch: { expr: 'plain' },
};

/**
 * nunjucks' compiler, changed to wrap a guest hook around each expression that is printed, tested or computed with. The
 * generated code runs only in the sandbox.
 */
class HookingCompiler extends Compiler {
  private readonly hooks = new WeakMap<Ast.Node, Hook>();
  private readonly lineStarts: number[];

  constructor(
    private readonly source: TemplateSource,
    private readonly sites: Site[],
  ) {
    super(source.path);
    this.lineStarts = [0, ...Array.from(source.text.matchAll(/\n/g), ({ index }) => index + 1)];
  }

  override compile(node: Ast.Node, frame?: Ast.Frame): void {
    const hooks = HOOKED_FIELDS[node.typename];
    if (hooks === undefined) return super.compile(node, frame);
    const copy: Record<string, unknown> & Ast.Node = { ...node, typename: node.typename };
    for (const [field, hook] of Object.entries(hooks)) {
      const child = copy[field] as Ast.Node;
      // nunjucks parses arithmetic with the wrong precedence and relies on JavaScript's, which a hook would undo.
      if (hook !== 'operand' || !ARITHMETIC.test(child.typename)) copy[field] = this.hooked(hook, child);
    }
    super.compile(copy, frame);
  }

  override compileOutput({ children }: Ast.ListNode, frame: Ast.Frame): void {
    for (const child of children) {
      this._emit(`${this.buffer} += `);
      if (child.typename === 'TemplateData') this._emit(JSON.stringify(this.markedText(child)));
      else this.compile(this.hooked('print', child), frame);
      this._emit(';\n');
    }
  }

  override compileGroup(node: Ast.ListNode, frame: Ast.Frame): void {
    const [hook, child] = [this.hooks.get(node), node.children[0]];
    if (hook === undefined || child === undefined) return super.compileGroup(node, frame);
    this._compileAggregate(node, frame, `runtime.hooks.${hook}(`, `, ${this.siteOf(child)})`);
  }

  override compileFilter(node: Ast.CallNode, frame: Ast.Frame): void {
    const name = String(node.name.value);
    const hook = FILTERS_FOR_NULL.test(name) ? 'defined' : 'present';
    const { children } = node.args;
    const args = FILTERS_FOR_ABSENCE.test(name) ? children : children.map((child) => this.hooked(hook, child));
    const site = this.siteOf(name === 'required' ? (children[0] ?? node) : node);
    const start = `runtime.filter(${site}, ${JSON.stringify(name)}, [`;
    this._compileAggregate({ ...node.args, children: args }, frame, start, '])');
  }

  override compileFunCall(node: Ast.CallNode, frame: Ast.Frame): void {
    const { target } = node.name as Partial<Ast.LookupNode>;
    if (target !== undefined) Object.assign(node.name, { target: this.hooked('present', target) });
    this._emit(`runtime.call(${this.siteOf(node)}, `);
    this.compile(node.name, frame);
    this._compileAggregate(node.args, frame, ', [', '])');
  }

  override compileCapture(node: Ast.Node, frame: Ast.Frame): void {
    this._emit('runtime.hooks.markup(');
    super.compileCapture(node, frame);
    this._emit(')');
  }

  override compileInlineIf(node: Ast.IfNode, frame: Ast.Frame): void {
    const else_ = node.else_ ?? this.hooked('markup', new nodes.Literal(node.lineno, node.colno, ''));
    super.compileInlineIf({ ...node, else_ }, frame);
  }

  override compileAnd(node: Ast.BinaryNode, frame: Ast.Frame): void {
    this.shortCircuit('!', node, frame);
  }

  override compileOr(node: Ast.BinaryNode, frame: Ast.Frame): void {
    this.shortCircuit('', node, frame);
  }

  override compileCompare(node: Ast.CompareNode, frame: Ast.Frame): void {
    const ops = node.ops.map((op) => ({ ...op, expr: this.hooked('plain', op.expr) }));
    super.compileCompare({ ...node, ops }, frame);
  }

  override compileIs(node: Ast.BinaryNode, frame: Ast.Frame): void {
    this._emit(`(runtime.site = ${this.siteOf(node)}, `);
    super.compileIs(node, frame);
    this._emit(')');
  }

  override compileFor(node: Ast.ForNode, frame: Ast.Frame): void {
    const names = 'children' in node.name ? node.name.children : undefined;
    // nunjucks uses the node itself as the variable's name here, which would hide the variables from includes.
    for (const name of names ?? []) name.toString = () => String(name.value);
    super.compileFor({ ...node, arr: this.hooked(names ? 'pairs' : 'items', node.arr) }, frame);
  }

  /** Sets `loop` with one call instead of nunjucks' seven, which are slow. */
  override _emitLoopBindings(_node: Ast.ForNode, _list: string, index: string, length: string): void {
    this._emit(`frame.variables.loop = runtime.hooks.loop(${index}, ${length});\n`);
  }

  override _compileGetTemplate(node: Ast.ReferenceNode, frame: Ast.Frame, eager: boolean, optional: boolean): string {
    return super._compileGetTemplate({ ...node, template: this.hooked('text', node.template) }, frame, eager, optional);
  }

  private shortCircuit(negation: string, { left, right }: Ast.BinaryNode, frame: Ast.Frame): void {
    this._emit(`((left) => ${negation}runtime.hooks.truthy(left) ? left : `);
    this.compile(right, frame);
    this._emit(')(');
    this.compile(left, frame);
    this._emit(')');
  }

  private hooked(hook: Hook, node: Ast.Node): Ast.Node {
    const group = new nodes.Group(node.lineno, node.colno, [node]);
    this.hooks.set(group, hook);
    return group;
  }

  private siteOf(node: Ast.Node): number {
    return this.sites.push({ source: this.source, line: node.lineno + 1, node }) - 1;
  }

  private markedText({ value, lineno, colno }: Ast.Node): string {
    const [text, { source }] = [String(value), this];
    // After -%}, the text starts later than its token.
    const token = (this.lineStarts[lineno] ?? 0) + colno;
    const first = lineno + 1 + countNewlines(source.text.slice(token, Math.max(0, source.text.indexOf(text, token))));
    return text
      .split('\n')
      .map((line, index) => line && withSiteMark(line, this.sites.push({ source, line: first + index }) - 1))
      .join('\n');
  }
}

/** Many Apps share their templates. */
const compiled = new Memo<{ code: string; added: Site[] }>(MAX_CACHED_LENGTH);

/** Compiles a template to JavaScript for the sandbox, and appends its source locations to `sites`. */
export function compileTemplate(source: TemplateSource, sites: Site[]): string {
  const first = sites.length;
  const { code, added } = compiled.get(`${first}\0${source.path}\0${source.text}`, () => ({
    code: codeOf(source, sites),
    added: sites.splice(first),
  }));
  for (const site of added) sites.push(site);
  return code;
}

function codeOf(source: TemplateSource, sites: Site[]): string {
  const root = parseTemplate(source);
  const compiler = new HookingCompiler(source, sites);
  try {
    compiler.compile(root);
  } catch (error) {
    const cause = error instanceof RangeError ? 'tags are nested too deep' : messageOf(error);
    throw syntaxFailure(source, numberAt(error, 'lineno'), cause.replace(/^(compile\w*|assertType): /, ''));
  }
  return compiler.getCode();
}
