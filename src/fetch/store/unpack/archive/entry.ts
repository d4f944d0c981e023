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

/** A reader also yields undefined between entries, so that other jobs can run while it skips a large one. */
export type Entries = AsyncIterable<Entry | undefined>;

export interface ArchiveLimits {
  fileBytes: number;
  /** Counts unpacked bytes, and throws at the limit. */
  countBytes(bytes: number): void;
}
