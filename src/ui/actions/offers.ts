import type { App } from '../../api/app.ts';
import type { Instance } from '../../api/definition.ts';
import type { ClusterReader } from '../../client/reader.ts';
import type { PageRequest } from '../route.ts';
import { offersOf } from './propose.ts';
import type { Offers } from './protocol.ts';
import { denialOf, targetOf } from './target.ts';

const READ_ONLY = 'This page is read-only: towline ui runs with --read-only.';

export type ReadOffers = (reader: ClusterReader, object: App | Instance) => Promise<Offers>;

/** The buttons of one open page. The user's rights are reviewed once for it, and again for each confirmation. */
export function offersReader({ client, readOnly }: PageRequest): ReadOffers {
  let review: { uid: string | undefined; denial: Promise<string | undefined> } | undefined;
  return async (reader, object) => {
    const target = await targetOf(reader, object);
    if (typeof target === 'string') return { offers: [], rollbacks: [], denial: readOnly ? READ_ONLY : target };
    const [offers, { uid }] = [offersOf(target), target.app.metadata];
    if (readOnly) return { ...offers, offers: [], rollbacks: [], denial: READ_ONLY };
    if (review === undefined || review.uid !== uid) review = { uid, denial: denialOf(client, target.app) };
    return { ...offers, denial: await review.denial };
  };
}
