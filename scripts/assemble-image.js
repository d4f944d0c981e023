// Copies what the image holds of this package into a folder: `node scripts/assemble-image.js FOLDER`, after the build.
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { nodeFileTrace } from '@vercel/nft';

/** Only `towline dev` uses these, and it needs programs that the image does not have. */
const SANDBOX_ONLY = ['examples', 'node_modules/testcontainers'];
const LEGAL_TEXT = /^(licen[sc]e|copying|notice|third.?party)/i;

const [target] = process.argv.slice(2);
if (target === undefined || existsSync(target)) throw new Error('name a folder that does not exist yet');
const isSandboxOnly = (path) => SANDBOX_ONLY.some((folder) => `${path}/`.startsWith(`${folder}/`));

// Workers are started by their path, so every module is an entry point.
const modules = readdirSync('dist', { recursive: true }).filter((name) => name.endsWith('.js'));
const { fileList } = await nodeFileTrace(
  modules.map((name) => join('dist', name)),
  { ignore: isSandboxOnly },
);
const loaded = [...fileList].filter((path) => path.startsWith('node_modules/'));

const packages = new Set(loaded.map((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)[0]));
const legal = [...packages].flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => name === 'package.json' || LEGAL_TEXT.test(name))
    .map((name) => join(folder, name)),
);

const published = JSON.parse(readFileSync('package.json', 'utf8')).files.filter((path) => !isSandboxOnly(path));
for (const path of ['package.json', 'LICENSE', ...published, ...loaded, ...legal]) {
  cpSync(path, join(target, path), { recursive: true });
}
