import { readdirSync, readFileSync } from 'node:fs';
import { extname } from 'node:path';
import { packagePath } from '../host/package.ts';

const STATIC = 'src/ui/static';
const MODULES = 'ui/page';
/** The only module outside ui/page that the page imports. */
const SHARED_MODULE = 'api/wording.js';
const TYPES: Readonly<Record<string, string>> = {
  '.html': 'text/html; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.svg': 'image/svg+xml',
};

interface Asset {
  type: string;
  body: Buffer;
}

/** Maps URL paths to files. All files are read at startup, so that no request can choose a path on disk. */
export function loadAssets(): Map<string, Asset> {
  const modules = readdirSync(packagePath(`dist/${MODULES}`)).map((name) => `${MODULES}/${name}`);
  const files = [
    ...readdirSync(packagePath(STATIC)).map((name) => [name === 'index.html' ? '/' : `/${name}`, `${STATIC}/${name}`]),
    ...[...modules, SHARED_MODULE].map((path) => [`/code/${path}`, `dist/${path}`]),
  ];
  return new Map(
    files.flatMap(([url = '', file = '']): [string, Asset][] => {
      const type = TYPES[extname(file)];
      return type === undefined ? [] : [[url, { type, body: readFileSync(packagePath(file)) }]];
    }),
  );
}
