/** A downloaded file: an archive, or a single file of a source. Later layers overwrite earlier ones. */
export interface Layer {
  file: string;
  /** The file's path in the source if it is not an archive. Without a name it must be an archive. */
  name?: string | undefined;
  /** An `image` layer may hold whiteouts. A `chart` has one top-level folder, which is stripped. */
  layout?: 'image' | 'chart';
}

/** One entry of an archive. A file's content is undefined if it is too large to keep. */
export type Entry = { path: string } & (
  { kind: 'file'; content: Buffer | undefined } | { kind: 'link' | 'hard link'; target: string } | { kind: 'folder' }
);

/** A reader gives undefined between entries too, so that other jobs get a turn while it passes over a large one. */
export type Entries = AsyncIterable<Entry | undefined>;

export interface Budget {
  fileBytes: number;
  /** Sees every unpacked byte, and throws when there are too many. */
  admit(bytes: number): void;
}
