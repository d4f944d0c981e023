// Apps wait for each other through `dependsOn` and `promotion.from`.
import { appKey, type App } from '../../api/app.ts';
import { Failure } from '../../api/failure.ts';

export type Lookup = (key: string) => App | undefined;

/** The keys of the Apps in the same cluster that an App waits for. */
export function awaitedBy({ metadata, spec }: App): string[] {
  const from = spec.promotion?.from?.filter(({ cluster }) => cluster === undefined) ?? [];
  return [...(spec.dependsOn ?? []), ...from].map((other) => keyOf(other, metadata.namespace));
}

/** Throws a Failure that names the shortest cycle through the App, if there is one. */
export function refuseCycle(app: App, lookup: Lookup): void {
  const self = appKey(app.metadata);
  const find: Lookup = (key) => (key === self ? app : lookup(key));
  const reachedFrom = new Map<string, string>();
  const queue = [self];
  for (const key of queue) {
    const current = find(key);
    for (const next of current === undefined ? [] : awaitedBy(current)) {
      if (reachedFrom.has(next)) continue;
      reachedFrom.set(next, key);
      queue.push(next);
    }
  }
  if (!reachedFrom.has(self)) return;
  const cycle = [self];
  do cycle.unshift(reachedFrom.get(cycle[0] ?? self) ?? self);
  while (cycle[0] !== self);
  // The message names an App of another namespace only if an App of this namespace waits for it.
  const isLocal = (key: string | undefined): boolean => key?.startsWith(`${app.metadata.namespace}/`) ?? false;
  const shown = cycle.map((key, index) => (isLocal(key) || isLocal(cycle[index - 1]) ? key : '…'));
  const isOfDependencies = cycle.slice(1).every((key, index) => dependsOn(find(cycle[index] ?? ''), key));
  throw new Failure({
    stage: 'dependencies',
    reason: isOfDependencies ? 'DependencyCycle' : 'PromotionCycle',
    cause: `the Apps wait for each other: ${shown.filter((key, index) => key !== '…' || shown[index - 1] !== '…').join(' -> ')}`,
    hint: `Remove one of these ${isOfDependencies ? '' : 'promotion.from or '}dependsOn entries.`,
  });
}

function dependsOn(app: App | undefined, key: string): boolean {
  return app?.spec.dependsOn?.some((other) => keyOf(other, app.metadata.namespace) === key) ?? false;
}

function keyOf({ name, namespace }: { name: string; namespace?: string }, own: string): string {
  return appKey({ name, namespace: namespace ?? own });
}
