import type { App } from '../../api/app.ts';
import type { Instance } from '../../api/definition.ts';
import type { ClusterReader } from '../../client/reader.ts';
import type { PageRequest } from '../route.ts';
import { offersOf } from './propose.ts';
import type { Offers } from './protocol.ts';
import { denialOf, targetOf } from './target.ts';

const READ_ONLY = 'This page is read-only: towline ui runs with --read-only.';
/** A right may be granted while the page is open, and an API server that is starting denies every right. */
const REVIEW_MAX_AGE_MS = 10_000;

export type ReadOffers = (reader: ClusterReader, object: App | Instance) => Promise<Offers>;

/** The buttons of one open page. */
export function offersReader({ client, readOnly }: PageRequest): ReadOffers {
  let reviewedAt = -Infinity;
  let denial: string | undefined;
  return async (reader, object) => {
    const target = await targetOf(reader, object);
    if (typeof target === 'string') return { offers: [], rollbacks: [], denial: readOnly ? READ_ONLY : target };
    const offers = offersOf(target);
    if (readOnly) return { ...offers, offers: [], rollbacks: [], denial: READ_ONLY };
    if (performance.now() - reviewedAt > REVIEW_MAX_AGE_MS) {
      reviewedAt = performance.now();
      denial = await denialOf(client, target.app).catch(() => denial);
    }
    return { ...offers, denial };
  };
}
