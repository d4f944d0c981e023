// Finds the folders of the checkout that other addresses hold: a fork's upstream, a mirror, or a published artifact.
import { textAt, type JsonMap } from '../../../../api/json.ts';
import { filesBelow } from '../checkout/files.ts';
import type { Checkout } from '../tool.ts';
import { foldersOf } from './files.ts';

export class StandIns {
  private readonly guesses = new Map<string, Promise<string | undefined>>();

  constructor(private readonly checkout: Checkout) {}

  /** Reads a root's source from the folder `top`, unless it is a remote of the checkout or an artifact that can be had. */
  async addRoot(url: string, top: string): Promise<boolean> {
    const { standIns } = this.checkout;
    if (this.checkout.isOwn(url)) return false;
    if (!standIns.has(url) && url.startsWith('oci://') && (await this.checkout.open({ image: { url } }))) return false;
    standIns.set(url, top);
    return true;
  }

  /**
   * Reads any other artifact that is out of reach from a folder, if its URL has the repository's name and only one folder
   * has the path `inner`. Returns that folder.
   */
  async guess(source: JsonMap | undefined, inner: string): Promise<string | undefined> {
    const { files, remotes, standIns } = this.checkout;
    const url = textAt(source, 'image', 'url');
    const name =
      remotes[0]
        ?.replace(/(\.git)?\/*$/, '')
        .split(/[/:]/)
        .at(-1)
        ?.toLowerCase() ?? '';
    if (
      source === undefined ||
      !url
        ?.split('/')
        .slice(3)
        .some((part) => part.split(/[:@]/)[0] === name)
    )
      return undefined;
    const search = async (): Promise<string | undefined> => {
      if (standIns.has(url) || (await this.checkout.open(source))) return undefined;
      const top = topOfArtifact(inner, await filesBelow(files, ''));
      if (top !== undefined) standIns.set(url, top);
      return top;
    };
    if (!this.guesses.has(url)) this.guesses.set(url, search());
    return this.guesses.get(url);
  }
}

/** The folder of the checkout that has an artifact's folder `inner`: the only one, or else the nearest above `near`. */
export function topOfArtifact(inner: string, paths: readonly string[], near = ''): string | undefined {
  const tops = new Set(
    paths.flatMap((path) => {
      const at = `/${path}`.indexOf(`/${inner}/`);
      return at < 0 ? [] : path.slice(0, Math.max(at - 1, 0));
    }),
  );
  return tops.size === 1 ? [...tops][0] : ['', ...foldersOf(near)].findLast((folder) => tops.has(folder));
}
