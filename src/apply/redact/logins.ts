// Passwords that only their place beside a user's name gives away. Each pattern is anchored or bounded, and so linear.

const USER = String.raw`[\w.@%$+-]{1,128}`;
const PGPASS_FIELD = String.raw`(?:\\.|[^\\:]){1,256}`;

/** As in Go's MySQL driver, the password ends at the last `@`. What comes before an image's digest is its tag. */
const AT_HOST = new RegExp(String.raw`^(?:[\w.-]+=)?(?!mailto:|jdbc:)${USER}:(?! |//)(.+)@(?!sha\d+:)`);
/** Oracle's `user/password@host`, whose password may be in quotes. */
const ORACLE =
  /(?:(?<![^\t "'=])|jdbc:oracle:\w{1,8}:)[\w$#]{1,128}\/(?:"([^"]{1,256})"|([^\t "/:@]{1,256}))@(?!sha\d+:)/g;
/** A URL and a line of YAML are no such pair. A host with its port and an image with its tag cannot be told from one. */
const PAIR = new RegExp(String.raw`^(?!mailto:|git@)${USER}:(?! |(?:\w+:)?//)(.+)`);
const PGPASS = new RegExp(String.raw`^${PGPASS_FIELD}:(?:\d{1,5}|\*):${PGPASS_FIELD}:${PGPASS_FIELD}:(.+)`);
/** In .netrc, and in redis.conf, white space alone comes before the password. */
const NETRC =
  /(?:^|\b(?:machine|login|account)[\t ]{1,64}[^\t ]{1,256}[\t ]{1,64})(?:password|requirepass|masterauth)[\t ]+(?:"((?:\\.|[^\\"]){1,256})"|([^\t ]+))/g;
/** A setting whose name says that it may hold a pair. */
const NAMED_LOGIN = /(?:auth|credentials?|creds|login|users?|user[._-]?info)["']? {0,8}[:=] {0,8}["']?([^\t-\r "']+)/gi;
const WORD = /[^\t-\r "']+/g;

/** The passwords in one line that has `user:password`, in any of its usual forms. */
export function* loginPasswordsIn(line: string): Generator<string> {
  for (const [, quoted, bare = ''] of line.matchAll(NETRC)) yield quoted === undefined ? bare : unescaped(quoted);
  if (line.includes('@')) {
    for (const [, quoted, bare = ''] of line.matchAll(ORACLE)) yield quoted ?? bare;
    yield* passwordsIn(line, AT_HOST);
    for (const [word] of line.matchAll(WORD)) if (word !== line) yield* passwordsIn(word, AT_HOST);
  }
  if (!line.includes(':')) return;
  const [, escaped] = PGPASS.exec(line) ?? [];
  if (escaped !== undefined) yield unescaped(escaped);
  yield* passwordsIn(line, PAIR);
  for (const [, value = ''] of line.matchAll(NAMED_LOGIN)) yield* passwordsIn(value, PAIR);
}

/** A comma may be part of a password, or stand between two logins. */
function* passwordsIn(text: string, pattern: RegExp): Generator<string> {
  const [, password] = pattern.exec(text) ?? [];
  if (password === undefined) return;
  yield password;
  if (!text.includes(',')) return;
  for (const [item] of text.matchAll(/[^,]+/g)) yield* passwordsIn(item, pattern);
}

function unescaped(text: string): string {
  return text.replace(/\\(.)/g, '$1');
}
