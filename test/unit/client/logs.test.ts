import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { TreeNode } from '../../../src/api/view.ts';
import { indexOf, maskedByLine, type Redact } from '../../../src/apply/redact.ts';
import { Cursor } from '../../../src/client/logs/cursor.ts';
import { countWrapped, LineSplitter, maskedLines, MAX_LINE_LENGTH } from '../../../src/client/logs/lines.ts';
import { valuesBehindMasks } from '../../../src/client/sealed-values.ts';
import { withCulprits } from '../../../src/client/view/culprits.ts';
import { isMaskOf } from '../../../src/client/view/tree.ts';
import { newestLines } from '../../../src/ui/page/object/log-lines.ts';
import { fuzz } from '../../support/fuzz.ts';

const TIME = '2026-01-02T03:04:05.000000006Z';
const SECRET = 'Kq7vX2mPz9Lw4Rt8Yb3Nc6Hd1Fg5Js0Ae-Uo_Ii';
const index = await indexOf([SECRET, 'first line\nsecond line', 'from-echo\n']);
const redact: Redact = (text) => maskedByLine(text, [index]);

/** The lines that are shown of a log that arrives in these pieces. */
function shown(...chunks: string[]): string[] {
  const splitter = new LineSplitter();
  let waiting = splitter.push('');
  const lines = chunks.flatMap((chunk) => {
    waiting = [...waiting, ...splitter.push(chunk)];
    return maskedLines(waiting.splice(0, waiting.length - countWrapped(waiting)), redact);
  });
  return [...lines, ...maskedLines([...waiting, ...splitter.end()], redact)].map(({ text }) => text);
}

function stamped(text: string): string {
  return text.replace(/^/gm, `${TIME} `);
}

test.for<[string, string, string[]]>([
  ['colours', '\x1b[1;31mred\x1b[0m', ['red']],
  ['a title and a link', '\x1b]0;title\x07\x1b]8;;http://a\x1b\\text', ['text']],
  ['other controls', 'a\x1b\x00\b\x85\u202e\tb', ['a     \tb']],
  ['an empty line', 'a\n\nb', ['a', '', 'b']],
  ['a secret of two lines', 'a first line\nsecond line b', ['a [redacted]', '[redacted] b']],
  ['a secret that ends with a newline', 'key from-echo\nnext', ['key [redacted]', 'next']],
  ['a secret that a colour splits', `${SECRET.slice(0, 9)}\x1b[0m${SECRET.slice(9)}`, ['[redacted]']],
])('a log with %s', ([, text, lines]) => {
  expect(shown(`${stamped(text)}\n`)).toEqual(lines);
});

test('a carriage return starts a line, unless it ends one', () => {
  expect(shown(`${TIME} 1%\r2%\r\n${TIME} done`)).toEqual(['1%', '2%', 'done']);
});

test('each line keeps its time after carriage returns and a secret of two lines', () => {
  const texts = ['1%\r2%\r\x1b[0m', 'first line', 'second line\r', '\r\r', 'end'];
  const lines = texts.map((text, at) => ({ time: `${at}`, text, isCut: false }));
  expect(maskedLines(lines, redact).map(({ time, text }) => `${time} ${text}`)).toEqual([
    '0 1%',
    '0 2%',
    '1 [redacted]',
    '2 [redacted]',
    '3 ',
    '3 ',
    '4 end',
  ]);
});

test('a time in any zone becomes UTC with nine decimals', () => {
  expect(new LineSplitter().push('2026-01-02T05:04:05.5+02:00 a\nno time\n')).toMatchObject([
    { time: '2026-01-02T03:04:05.500000000Z', text: 'a' },
    { time: '', text: 'no time' },
  ]);
});

test('a secret is masked wherever a chunk ends, also in wrapped base64', () => {
  const wrapped = btoa(`${'.'.repeat(40)}${SECRET}`).replace(/.{76}/, '$&\n');
  const log = `${stamped(`key ${SECRET}\n${wrapped}\nend`)}\n`;
  for (let at = 0; at < log.length; at++) {
    expect(shown(log.slice(0, at), log.slice(at))).toEqual(['key [redacted]', '[redacted]', '[redacted]', 'end']);
  }
});

test('the end of a cut line has no part of a secret, however much masking shortens it', () => {
  for (const filler of [' ', `${SECRET} `]) {
    for (let kept = 4; kept < SECRET.length; kept += 7) {
      const before = filler.repeat(MAX_LINE_LENGTH).slice(-(MAX_LINE_LENGTH - TIME.length - 1 - kept - SECRET.length));
      const [line, next] = shown(
        `${TIME} ${' '.repeat(SECRET.length)}${before}${SECRET}`,
        'x'.repeat(1e5),
        `\n${TIME} next`,
      );
      expect([line?.slice(-60).includes(SECRET.slice(0, 4)), line?.endsWith('… [line cut]'), next]).toEqual([
        false,
        true,
        'next',
      ]);
    }
  }
});

const STEPS = fc.array(fc.record({ pause: fc.constantFrom(0, 0, 1, 300, 2500), lag: fc.constantFrom(0, 0, 200) }), {
  minLength: 1,
  size: 'medium',
});

fuzz(
  'a cursor admits each line once, wherever readings are cut',
  300,
  () => fc.tuple(STEPS, fc.array(fc.nat(40))),
  ([steps, cuts]) => {
    let now = Date.parse(TIME);
    const times = steps.map(({ pause, lag }, at) =>
      new Date((now += pause) - (at === 0 ? 200 : lag)).toISOString().replace('Z', '000000Z'),
    );
    const cursor = new Cursor();
    const admitted = [...cuts, Infinity].flatMap((cut) => {
      const since = Date.parse(cursor.reopen() ?? '') || 0;
      const sent = [...times.entries()].filter(([, time]) => Date.parse(time) >= since).slice(0, cut);
      return sent.flatMap(([at, time]) => (cursor.admits(time) ? at : []));
    });
    expect(admitted).toEqual([...times.keys()]);
  },
);

test('the page keeps the newest lines, by number and by size', () => {
  const lines = (count: number, text: string): { time: string; text: string }[] =>
    Array.from({ length: count }, (_, at) => ({ time: `${9999 - at}`, text }));
  expect(newestLines(lines(3000, 'a'))).toEqual(lines(2000, 'a').reverse());
  expect(newestLines(lines(200, 'a'.repeat(10_000))).map(({ time }) => time)).toEqual(
    lines(100, '')
      .reverse()
      .map(({ time }) => time),
  );
});

test.for<[unknown, unknown, string[]]>([
  [{ a: '[redacted]', b: 'plain' }, { a: 'one', b: 'plain' }, ['one']],
  ['host: a\nlogin: [redacted]:[redacted]!', 'host: a\nlogin: me:pass!', ['me', 'pass']],
  ['key: [redacted]', 'edited by hand', ['edited by hand']],
  [
    [{ name: 'a', value: '[redacted]' }],
    [
      { name: 'b', value: 'other' },
      { name: 'a', value: 1234 },
    ],
    ['1234'],
  ],
  [[{ name: 'a', value: '[redacted]' }], [{ name: 'b', value: 'other' }], []],
  [{ a: '[redacted]' }, undefined, []],
])('the values behind the masks of %j', ([wanted, live, values]) => {
  expect(valuesBehindMasks(wanted, live)).toEqual(values);
});

test.for<[string, string, boolean]>([
  ['a-[redacted]-b', 'a-db-b', true],
  ['[redacted]/x-[redacted]', 'db/x-db', true],
  ['a-[redacted]-b', 'a--b', false],
  ['a-[redacted]-b', 'a-db-c', false],
  ['a-[redacted]-b-[redacted]', 'a-db-c-db', false],
  ['a', 'a', false],
])('whether %s is a mask of %s', ([masked, key, expected]) => {
  expect(isMaskOf(masked, key)).toBe(expected);
});

test.for([
  ['pod web-2: container main: CrashLoopBackOff', 'web-2'],
  ['pod web-3: container main: CrashLoopBackOff', 'web'],
])('the failure "%s" points to the logs of %s', ([message, expected]) => {
  const node = (kind: string, name: string, ...children: TreeNode[]): TreeNode => {
    return { apiVersion: 'v1', kind, namespace: 'a', name, health: 'Failed', children };
  };
  const web = node('Deployment', 'web', node('Pod', 'web-1'), node('Pod', 'web-2'));
  const alert = { tone: 'failure' as const, title: 'Failed', lines: [`Deployment a/web: ${message}`] };
  expect(withCulprits([alert], undefined, [web])[0]?.logsOf?.name).toBe(expected);
});
