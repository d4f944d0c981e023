import { removeFolder } from '../cache-folder.ts';
import type { Access } from '../net/access.ts';
import { checkDigest } from '../net/body.ts';
import { type Download, WatchedFile, downloadTo } from '../net/watched-file.ts';
import type { Answers, Intake, Remote, RemoteContext, Stored, Target } from '../shared/remote.ts';

const ARCHIVE_NAME = /\.(tar|tgz|gz|zip|bz2|xz|zst)$/i;

/** One URL. A target is the digest of what it serves. */
export class HttpRemote implements Remote<'latest', Target> {
  private readonly watched: WatchedFile<Target>;
  /** A poll has to download a new content to learn its digest, and keeps it for the download that follows. */
  private kept: Download | undefined;

  constructor(
    private readonly url: URL,
    private readonly access: Access,
    private readonly context: RemoteContext,
  ) {
    this.watched = new WatchedFile({ url, access }, context, async (download) => {
      await this.keep(download);
      return { id: download.digest, revision: download.digest };
    });
    context.signal.addEventListener('abort', () => void this.keep(undefined));
  }

  async poll(): Promise<Answers<'latest', Target>> {
    const target = await this.watched.check();
    return () => target;
  }

  async download({ id }: Target, intake: Intake): Promise<Stored> {
    const kept = this.kept?.digest === id ? this.kept : undefined;
    if (kept) this.kept = undefined;
    const file = kept?.file ?? intake.newFile();
    try {
      const hint = 'If the file was meant to change, set sha256 to its new digest.';
      if (!kept)
        checkDigest(this.access.url.href, await downloadTo(file, this.url, this.access, this.context), id, hint);
      return await intake.unpackLayers([{ file, name: fileNameOf(this.url) }]);
    } finally {
      await removeFolder(file);
    }
  }

  private async keep(download: Download | undefined): Promise<void> {
    const old = this.kept;
    this.kept = download;
    if (old) await removeFolder(old.file);
  }
}

/** A file with no ending would be passed over as no manifest. Undefined where the name promises an archive. */
function fileNameOf({ pathname }: URL): string | undefined {
  const name = pathname.split('/').findLast(Boolean) ?? 'download';
  if (ARCHIVE_NAME.test(name)) return undefined;
  return /\.[a-z]\w*$/i.test(name) ? name : `${name}.yaml`;
}
