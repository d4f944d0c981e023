// The sops program is not used, because a file's metadata could make it contact any host.
import type { SourceFile } from '../../api/files.ts';
import { tooLarge } from '../limits.ts';
import { Decryption } from './cipher.ts';
import { writeForKey } from './formats/convert.ts';
import type { Branch } from './formats/format.ts';
import { parseSopsFile } from './formats/parse.ts';
import { keyGroupsOf, type KeyGroups } from './keys/metadata.ts';

/** `dataKeys` are in the order of what `prepareSopsKeys` gave. `key` is set if the file is a value of a Secret. */
export type SopsTask = { files: [SourceFile]; dataKeys: Uint8Array[]; key?: string };

const MAX_TREES = 1000;

/** The keys of each tree in a file, or undefined if it is no SOPS file. */
export function prepareSopsKeys({ files: [file] }: { files: [SourceFile] }): () => KeyGroups[] | undefined {
  return () => {
    const trees = parseSopsFile(file)?.trees;
    if ((trees?.length ?? 0) > MAX_TREES) {
      throw tooLarge(file.path, `it joins more than ${MAX_TREES} encrypted files`, 'Split it.');
    }
    return trees?.map(({ metadata }) => keyGroupsOf(file.path, metadata));
  };
}

export function prepareSops({
  files: [file],
  dataKeys,
  key,
}: SopsTask): () => { bytes: Uint8Array; secretTexts: string[] } {
  return () => {
    const parsed = parseSopsFile(file);
    if (parsed === undefined) throw new Error(`${file.path} is no SOPS file`);
    const secretTexts: string[] = [];
    const plain = new Map(
      parsed.trees.flatMap((tree, index) =>
        new Decryption(file.path, tree, dataKeys[index] ?? new Uint8Array(), secretTexts).documents(),
      ),
    );
    const bytes =
      key === undefined
        ? parsed.write((document) => plain.get(document) as Branch)
        : writeForKey(file.path, key, parsed, plain);
    // A small Buffer is a view of a pool that holds other Apps' data, all of which would be sent along.
    return { bytes: new Uint8Array(bytes), secretTexts };
  };
}
