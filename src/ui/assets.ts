import { readdirSync, readFileSync } from 'node:fs';
import { extname, sep } from 'node:path';
import { packagePath } from '../host/package.ts';

const STATIC = 'src/ui/static';
const TYPES: Readonly<Record<string, string>> = {
  '.html': 'text/html; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.svg': 'image/svg+xml',
};

/** Maps URL paths to files. All files are read at startup, so that no request can choose a path on disk. */
export function loadAssets(): Map<string, { type: string; body: Buffer }> {
  const assets: ReturnType<typeof loadAssets> = new Map();
  const add = (url: string, file: string): void => {
    const type = TYPES[extname(file)];
    if (type !== undefined) assets.set(url, { type, body: readFileSync(packagePath(file)) });
  };
  for (const name of readdirSync(packagePath(STATIC)))
    add(name === 'index.html' ? '/' : `/${name}`, `${STATIC}/${name}`);
  for (const name of readdirSync(packagePath('dist/ui/page'), { recursive: true, encoding: 'utf8' }))
    add(`/code/ui/page/${name.replaceAll(sep, '/')}`, `dist/ui/page/${name}`);
  // The only modules outside ui/page that the page imports.
  for (const name of ['wording.js', 'cause-wording.js']) add(`/code/api/${name}`, `dist/api/${name}`);
  return assets;
}
