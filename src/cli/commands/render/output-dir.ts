import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { canonicalJson, digestOf } from '../../../api/json.ts';
import { describeObject, idOf, kindKey, objectKey, type KubeObject } from '../../../api/object.ts';
import { formatManifest, type Format } from '../../output/format.ts';

/** Lists what a run wrote, so that the next one removes those files and no others. */
const INDEX = '.towline-render';
const PLAIN_PART = /^[a-z0-9][a-z0-9.-]*$/;
const MAX_NAME_LENGTH = 200;

/** Writes one file for each object, with sorted keys. A file's name depends only on its object. */
export async function writeObjects(dir: string, objects: readonly KubeObject[], format: Format): Promise<void> {
  const files = new Map<string, string>();
  for (const object of objects) {
    const name = `${fileNameOf(object)}.${format}`;
    if (files.has(name)) throw new Error(`${describeObject(idOf(object))} is rendered twice`);
    files.set(name, formatManifest(JSON.parse(canonicalJson(object)), format));
  }
  await mkdir(dir, { recursive: true });
  const present = await readdir(dir);
  const earlier = new Set(present.includes(INDEX) ? (await readFile(join(dir, INDEX), 'utf8')).split(/\r?\n/) : []);
  const foreign = present.find((name) => files.has(name) && !earlier.has(name));
  if (foreign !== undefined) throw new Error(`${join(dir, foreign)} was not written by towline render. Move it away.`);
  for (const name of present) if (earlier.has(name) || name === INDEX) await rm(join(dir, name));
  const index = [...files.keys()].sort().map((name) => `${name}\n`);
  await writeFile(join(dir, INDEX), index);
  for (const [name, text] of files) await writeFile(join(dir, name), text);
}

/** Such as `deployment.apps_team-a_shop`. A name that some file system might refuse is shortened and hashed. */
function fileNameOf(object: KubeObject): string {
  const id = idOf(object);
  const parts = [kindKey(id).toLowerCase(), id.namespace, id.name].filter(Boolean);
  const name = parts.join('_');
  if (parts.every((part) => PLAIN_PART.test(part)) && name.length <= MAX_NAME_LENGTH) return name;
  const readable = name.toLowerCase().replace(/[^\w.]/g, '-');
  return `${readable.slice(0, MAX_NAME_LENGTH)}_${digestOf(objectKey(id)).slice(0, 8)}`;
}
