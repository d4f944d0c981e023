import { removeFolder } from '../cache-folder.ts';
import { type RemoteContext, limitsFor } from '../shared/remote.ts';
import type { Access } from './access.ts';
import { saveWithDigest } from './body.ts';
import type { HttpAnswer } from './client.ts';

export interface Download {
  digest: string;
  file: string;
}

const NOT_MODIFIED = 304;

/** Saves a URL to `file`, and returns its digest. */
export function downloadTo(file: string, url: URL, access: Access, context: RemoteContext): Promise<string> {
  const { http, pacer } = context;
  const request = { url, access, ...limitsFor('download', context) };
  return pacer.attempt('download', () => http.exchange(request, ({ body }) => saveWithDigest(body, file)));
}

/** A file on a web server. It is downloaded again only if the host does not say that it is unchanged. */
export class WatchedFile<T> {
  private last: { digest: string; conditions: Record<string, string>; value: T } | undefined;

  /** `take` sees each new content, and has to remove the file. */
  constructor(
    private readonly place: { url: URL; access: Access; maxBytes?: number },
    private readonly context: RemoteContext,
    private readonly take: (download: Download) => Promise<T>,
  ) {}

  /** What `take` made of the content that the file has now. */
  async check(): Promise<T> {
    const { http, cache, pacer } = this.context;
    const { last } = this;
    const file = await cache.newFile();
    const conditional = last && { headers: last.conditions, accept: [NOT_MODIFIED] };
    const request = { ...limitsFor('download', this.context), ...this.place, ...conditional };
    const read = async (answer: HttpAnswer): Promise<{ digest: string; conditions: Record<string, string> }> =>
      last && answer.status === NOT_MODIFIED
        ? last
        : { digest: await saveWithDigest(answer.body, file), conditions: conditionsAfter(answer) };
    try {
      const { digest, conditions } = await pacer.attempt('poll', () => http.exchange(request, read));
      if (digest === last?.digest) await removeFolder(file);
      const value = digest === last?.digest ? last.value : await this.take({ digest, file });
      this.last = { digest, conditions, value };
      return value;
    } catch (error) {
      await removeFolder(file);
      throw error;
    }
  }
}

function conditionsAfter({ header }: HttpAnswer): Record<string, string> {
  const [etag, modified = '', date = ''] = ['etag', 'last-modified', 'date'].map(header);
  if (etag !== undefined) return { 'if-none-match': etag };
  // A time counts seconds, so it cannot show a second change within the one in which the file was sent.
  return Date.parse(date) > Date.parse(modified) ? { 'if-modified-since': modified } : {};
}
