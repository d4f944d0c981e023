import type { Conversion, ConvertedApp } from '../tool.ts';
import type { Estimate } from './estimate.ts';

/** An App of the tree. The steps of `planCluster` change `app` in turn. */
export interface Member {
  app: ConvertedApp & { namespace: string };
  /** The namespace that its converter gave it, where its Secrets and ConfigMaps are. */
  home: string;
  conversion: Conversion;
  estimate: Estimate;
  /** Whether the tree gives it an account, because the old object named none that can be kept. */
  needsAccount: boolean;
}

export function noteOn({ conversion }: Pick<Member, 'conversion'>, text: string, pauses = false): void {
  if (!conversion.notes.some((note) => note.text === text)) conversion.notes.push({ field: '', text, pauses });
}

export function isRemote({ app }: Member): boolean {
  return app.spec.cluster !== undefined;
}
