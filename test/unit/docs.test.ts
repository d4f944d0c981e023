import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../src/host/package.ts';

function filesIn(folder: string, extension: string): string[] {
  const names = readdirSync(packagePath(folder), { recursive: true, encoding: 'utf8' });
  return names.filter((name) => name.endsWith(extension)).map((name) => join(folder, name));
}

const read = (file: string): string => readFileSync(packagePath(file), 'utf8');
const capturesOf = (text: string, pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, it = '']) => it);
const proseOf = (page: string): string => read(page).replace(/^```.*?^```$/gms, '');

function anchorsOf(page: string): string[] {
  const headings = capturesOf(proseOf(page), /^#+ (.*)$/gm);
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

const TOP_PAGES = ['README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', 'SECURITY.md'];

test.for([...TOP_PAGES, ...filesIn('docs', '.md'), ...filesIn('examples', '.md')])('the links of %s hold', (page) => {
  const broken = capturesOf(proseOf(page), /\]\((?!https?:)([^)]+)\)/g).filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(packagePath(target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test.for(['CONTRIBUTING.md', 'docs/architecture.md'])('the files and scripts that %s names exist', (page) => {
  const paths = capturesOf(read(page), /[` ]((?:src|test|api|app|apply|host)\/[\w./-]*)/g);
  expect(paths.length).toBeGreaterThan(10);
  expect(paths.filter((path) => !existsSync(packagePath(path)) && !existsSync(packagePath(`src/${path}`)))).toEqual([]);
  const scripts = capturesOf(read(page), /`npm run ([\w:]+)`/g);
  expect(scripts.filter((name) => !read('package.json').includes(`"${name}":`))).toEqual([]);
});

test('the page on many Apps quotes the examples as they are', () => {
  const blocks = [...read('docs/fleets.md').matchAll(/^```\w*(?: title="(.*?)")?\n(.*?)^```$/gms)];
  expect(blocks.length).toBeGreaterThan(4);
  for (const [, file = '', text] of blocks) expect(read(file)).toContain(text);
});

test('the README lists every page', () => {
  expect(filesIn('docs', '.md').filter((page) => !read('README.md').includes(`](${page})`))).toEqual([]);
});

test('the troubleshooting page has every reason for a failure, and none that is gone', () => {
  const source = filesIn('src', '.ts').map(read).join('\n');
  const failures = [
    ...capturesOf(source, /\b(?:problem|invalid|refuse|cloudFailure)\(\s*'([A-Z]\w+)'/g),
    ...capturesOf(source, /\bstage\b[^{}]*?reason: '(\w+)'/g),
  ];
  const firstColumn = capturesOf(read('docs/troubleshooting.md'), /^\| (`.*?) \|/gm).join();
  const listed = capturesOf(firstColumn, /`(\w+)`/g);
  expect(failures).toContain('RefNotFound');
  expect(failures.filter((reason) => !listed.includes(reason))).toEqual([]);
  const madeOfAKind = ['SecretNotFound', 'ConfigMapNotFound'];
  expect(listed.filter((reason) => !source.includes(`'${reason}'`))).toEqual(madeOfAKind);
});
