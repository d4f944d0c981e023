import { describe, expect, test } from 'vitest';
import { parseYamlDocuments } from '../../../src/api/yaml.ts';

const valuesOf = (text: string): unknown[] => parseYamlDocuments(text, 'a.yaml').map(({ value }) => value);

describe.each([
  ['\u00a0', 'a no-break space (U+00A0)'],
  ['\u202f', 'a no-break space (U+202F)'],
  ['\u2003', 'a Unicode space (U+2003)'],
  ['\u3000', 'a Unicode space (U+3000)'],
  ['\u200b', 'a zero-width space (U+200B)'],
  ['\u200e', 'an invisible character (U+200E)'],
  ['\ufeff', 'a byte order mark (U+FEFF)'],
])('%j', (char, name) => {
  const withChar = (text: string): string => text.replaceAll('~', char);

  test.for([
    ['a:\n~~b: 1\n', 2],
    ['a:\n  b: 1\n  ~c: 2\n', 3],
    ['a:\n  b: 1\n~ c: 2\n', 3],
    ['a:\n~~- b\n~~- c\n', 2],
    ['a:\n  ~~- b\n', 2],
    ['a:\n  -~b\n', 2],
    ['a:\n  - ~b: 1\n', 2],
    ['a:\n  b:~1\n', 2],
    ['a: 1\nb:~2\nc: 3\n', 2],
    ['a: |\n~~text\nb: 1\n', 2],
    ['a: 1\n---\nb: 1\n~\nc: 2\n', 4],
    ['a: 1\n---\n~~b: 1\n~~c: 2\n', 3],
    ['{\n~~"a": 1\n}\n', 2],
  ] as const)('is named in %j', ([text, line]) => {
    const [where, problem] = [`a.yaml:${line}: `, `invalid YAML: ${name} stands where`];
    // A byte order mark may begin a document.
    const input = withChar(char === '\ufeff' ? text.replace('---\n~~', '---\n ~') : text);
    expect(() => valuesOf(input)).toThrow(where + problem);
  });

  test('stays text within a value, in quotes and in a block', () => {
    const text = 'a: ~x~y\n"~b": |\n  ~c: 1\n  ~- d\ne:\n  - ~f\n  - Note:~g\nh:\n  ~i\n';
    const value = { a: '~x~y', '~b': '~c: 1\n~- d\n', e: ['~f', 'Note:~g'], h: '~i' };
    expect(valuesOf(withChar(text))).toEqual([JSON.parse(withChar(JSON.stringify(value)))]);
  });
});

test('a no-break space between documents is no document', () => {
  expect(valuesOf('a: 1\n---\n\u00a0\n\u00a0# comment\n')).toEqual([{ a: 1 }]);
});

test('a comment ends at a carriage return', () => {
  expect(valuesOf('# comment\ra: 1\r')).toEqual([{ a: 1 }]);
});

test('a merge conflict is named', () => {
  const text = 'a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> topic\n';
  expect(() => valuesOf(text)).toThrow('a.yaml:2: invalid YAML: there is a merge conflict marker');
});
