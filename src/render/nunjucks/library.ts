import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

// nunjucks publishes its parser and compiler without types. These describe the parts in use.

export interface Node {
  typename: string;
  /** Zero-based. */
  lineno: number;
  colno: number;
  value?: unknown;
}

export type ListNode = Node & { children: Node[] };
export type BinaryNode = Node & { left: Node; right: Node };
export type LookupNode = Node & { target: Node; val: Node };
export type CallNode = Node & { name: Node; args: ListNode };
export type IfNode = Node & { else_: Node | null };
export type ForNode = Node & { arr: Node; name: Node | ListNode };
export type CompareNode = Node & { ops: (Node & { expr: Node })[] };
export type ReferenceNode = Node & { template: Node };

/** The names in scope. */
export type Frame = object;

export interface Tokens {
  lineno: number;
  index: number;
  /** Within a tag. */
  in_code: boolean;
}

export interface Token {
  type: string;
  lineno: number;
}

declare class BaseParser {
  constructor(tokens: Tokens);
  tokens: Tokens;
  fail(message: string, lineno: number, colno: number): never;
  nextToken(withWhitespace?: boolean): Token | null;
  parseAsRoot(): Node;
  parseStatement(): Node | null;
  parsePrimary(noPostfix?: boolean): Node;
}

declare class BaseCompiler {
  constructor(templateName: string);
  buffer: string;
  getCode(): string;
  _emit(code: string): void;
  _emitLoopBindings(node: ForNode, list: string, index: string, length: string): void;
  _compileAggregate(node: ListNode, frame: Frame, start?: string, end?: string): void;
  _compileGetTemplate(node: ReferenceNode, frame: Frame, eager: boolean, optional: boolean | null): string;
  compile(node: Node, frame?: Frame): void;
  compileAnd(node: BinaryNode, frame: Frame): void;
  compileCapture(node: Node, frame: Frame): void;
  compileCompare(node: CompareNode, frame: Frame): void;
  compileFilter(node: CallNode, frame: Frame): void;
  compileFor(node: ForNode, frame: Frame): void;
  compileFunCall(node: CallNode, frame: Frame): void;
  compileGroup(node: ListNode, frame: Frame): void;
  compileInlineIf(node: IfNode, frame: Frame): void;
  compileIs(node: BinaryNode, frame: Frame): void;
  compileOr(node: BinaryNode, frame: Frame): void;
  compileOutput(node: ListNode, frame: Frame): void;
}

const require = createRequire(import.meta.url);

export const { lex } = require('nunjucks/src/lexer.js') as { lex: (source: string) => Tokens };
export const { Parser } = require('nunjucks/src/parser.js') as { Parser: typeof BaseParser };
export const { Compiler } = require('nunjucks/src/compiler.js') as { Compiler: typeof BaseCompiler };
export const { transform } = require('nunjucks/src/transformer.js') as { transform: (root: Node) => Node };
export const nodes = require('nunjucks/src/nodes.js') as {
  Group: new (lineno: number, colno: number, children: Node[]) => ListNode;
  Literal: new (lineno: number, colno: number, value: string) => Node;
};

/** nunjucks without its compiler, as one script. */
export const RUNTIME_BUNDLE = fileURLToPath(import.meta.resolve('nunjucks/browser/nunjucks-slim.min.js'));
