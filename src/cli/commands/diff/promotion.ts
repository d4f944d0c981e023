// An App with `promotion.from` deploys what its earlier stages have verified, so that is what a diff shows.
import type { Pin } from '../../../api/promotion.ts';
import { parseAppSpec, type AppSpec } from '../../../api/spec/app.ts';
import { generatorsOf } from '../../../api/spec/origins.ts';
import { someOf } from '../../../api/wording.ts';
import { fieldOf } from '../../../fetch/sources.ts';
import type { ProposedApp } from './proposed-app.ts';

type Stage = Pick<ProposedApp, 'spec' | 'stored'>;

/** The revisions that the agent has chosen, but for a source that the proposed App takes from somewhere else. */
export function reportedPinsOf({ spec, stored }: Stage): Pin[] {
  const pins = stored?.status?.promotion?.pins;
  if (!spec.promotion?.from?.length || stored === undefined || pins === undefined) return [];
  const [before, after] = [addressesOf(parseAppSpec(stored.spec)), addressesOf(spec)];
  return pins.filter(({ field }) => before.get(field) === after.get(field));
}

export function describePromotion(proposed: Stage, isOverridden: boolean): string | undefined {
  const names = proposed.spec.promotion?.from?.map(({ name }) => name) ?? [];
  if (names.length === 0) return undefined;
  const stages = `${someOf(names, 3)} ${names.length === 1 ? 'has' : 'have'}`;
  if (isOverridden) return `this change is deployed only once ${stages} verified it`;
  if (reportedPinsOf(proposed).length === 0)
    return `this is the newest revision, which is deployed only once ${stages} verified it`;
  const wait = proposed.stored?.status?.promotion?.message;
  return `this is the revision that has been promoted to the App${wait ? `, which is ${wait}` : ''}`;
}

/** By the field that a pin names. */
function addressesOf(spec: AppSpec): Map<string, string | undefined> {
  const sources = spec.fetch.map((source, index) => {
    const { git, image, helmChart } = source;
    return [
      fieldOf(source, index),
      helmChart ? `${helmChart.repository.url} ${helmChart.name}` : (git ?? image)?.url,
    ] as const;
  });
  const images = generatorsOf(spec).flatMap((entry) =>
    entry.kind === 'imageTag' ? [[entry.field, entry.spec.url] as const] : [],
  );
  return new Map([...sources, ...images]);
}
