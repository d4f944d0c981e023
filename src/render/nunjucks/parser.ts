import { messageOf } from '../../api/failure.ts';
import { numberAt } from '../../api/json.ts';
import { countNewlines } from '../../api/yaml/split.ts';
import { syntaxFailure, type TemplateSource } from './errors.ts';
import { lex, Parser, transform, type Node, type Token } from './library.ts';

const NAME = /^[\p{L}_][\p{L}\p{N}_]*$/u;

class CheckingParser extends Parser {
  /** The lines of the tags that are not closed yet. */
  readonly openTags: number[] = [];
  lastTagLine = 1;

  override nextToken(withWhitespace?: boolean): Token | null {
    const token = super.nextToken(withWhitespace);
    if (token?.type.endsWith('-start')) this.lastTagLine = token.lineno + 1;
    return token;
  }

  override parseStatement(): Node | null {
    this.openTags.push(this.tokens.lineno + 1);
    const node = super.parseStatement();
    this.openTags.pop();
    return node;
  }

  override parsePrimary(noPostfix?: boolean): Node {
    const node = super.parsePrimary(noPostfix);
    let first = node;
    while (/^(LookupVal|FunCall)$/.test(first.typename)) {
      const { target, name } = first as Node & { target?: Node; name: Node };
      first = target ?? name;
    }
    if (first.typename === 'Symbol' && !NAME.test(String(first.value))) {
      this.fail(`${String(first.value)} is not a valid name`, first.lineno, first.colno);
    }
    return node;
  }
}

export function parseTemplate(source: TemplateSource): Node {
  const parser = new CheckingParser(lex(source.text));
  try {
    return transform(parser.parseAsRoot());
  } catch (error) {
    const [line, cause] = explain(error, parser, source.text);
    throw syntaxFailure(source, line, cause);
  }
}

/** Returns the line and the cause. nunjucks reports where parsing stopped, but the mistake is where the tag starts. */
function explain(error: unknown, { tokens, lastTagLine, openTags }: CheckingParser, text: string): [number, string] {
  const message = messageOf(error).replace(/^parse\w+: /, '');
  if (error instanceof RangeError) return [lastTagLine, 'tags are nested too deep'];
  if (message.startsWith('expected end of comment')) {
    const start = text.indexOf('{#', text.lastIndexOf('#}') + 1);
    return [1 + countNewlines(text.slice(0, start)), '{# starts a comment that never ends'];
  }
  if (message.startsWith('unexpected end of comment')) return [tokens.lineno + 1, '#} ends no comment'];
  if (tokens.index < text.length || numberAt(error, 'lineno') !== undefined) return [lastTagLine, message];
  return [tokens.in_code ? lastTagLine : (openTags.at(-1) ?? lastTagLine), 'the tag that starts here is never closed'];
}
