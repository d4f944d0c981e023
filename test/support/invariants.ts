import { appKey, type App } from '../../src/api/app.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { appStatus, PHASES, type AppStatus, type Condition } from '../../src/api/status.ts';
import type { KubeClient } from '../../src/kube/client.ts';
import { Reflector } from '../../src/kube/reflector.ts';
import { APPS } from '../../src/kube/resources.ts';

/** As the field reference gives them. They are repeated here so that a change to the code alone is noticed. */
const CAPS = { components: 50, drifted: 20, deferred: 20, kept: 20, skippedFiles: 20, history: 10 } as const;
const PHASE_TYPES: readonly string[] = PHASES;
const STRICT_STATUS = appStatus.strict();
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/;

type Check = [holds: boolean, violation: string];

/** Checks every version of every App in a cluster. The function that it gives stops that, and throws what was wrong. */
export function watchInvariants(client: KubeClient): () => void {
  const violations = new Set<string>();
  const check = (app: App): void => {
    for (const violation of statusViolations(app)) violations.add(`App ${appKey(app.metadata)}: ${violation}`);
  };
  const handlers = {
    transform: (app: KubeObject) => app as App,
    listed: (apps: App[]) => apps.forEach(check),
    changed: check,
  };
  const reflector = new Reflector<App>(client, APPS, {}, handlers);
  return () => {
    reflector.stop();
    if (violations.size > 0) throw new Error([...violations].join('\n'));
  };
}

/** How an App's status breaks the contract. An App that has no status yet breaks nothing. */
export function statusViolations({ metadata, status = {} }: App): string[] {
  if (Object.keys(status).length === 0) return [];
  const { error } = STRICT_STATUS.safeParse(status);
  if (error !== undefined) return error.issues.map(({ path, message }) => `status.${path.join('.')}: ${message}`);
  const { observedGeneration, conditions = [], friendlyDescription = '' } = status;
  const checks: Check[] = [
    [observedGeneration !== undefined, 'observedGeneration is missing'],
    [(observedGeneration ?? 0) <= (metadata.generation ?? Infinity), 'observedGeneration is ahead of the generation'],
    [/^.+$/.test(friendlyDescription), 'friendlyDescription is not one line'],
    ...conditions.flatMap((condition) => conditionChecks(condition, status)),
    ...phaseChecks(status),
    ...componentChecks(status),
    ...Object.entries(CAPS).map(([list, cap]): Check => {
      const length = status[list as keyof typeof CAPS]?.length ?? 0;
      return [length <= cap, `${list} has more than ${cap} entries`];
    }),
  ];
  return checks.filter(([holds]) => !holds).map(([, violation]) => violation);
}

function conditionChecks(condition: Condition, { conditions = [], observedGeneration }: AppStatus): Check[] {
  const { type } = condition;
  return [
    [[...PHASE_TYPES, 'Ready', 'Stalled'].includes(type), `${type} is no known condition`],
    [conditions.find((other) => other.type === type) === condition, `${type} is listed twice`],
    [type === 'Ready' || condition.status === 'True', `${type} is not True`],
    [/^[A-Z][A-Za-z0-9]*$/.test(condition.reason), `the reason of ${type} is not one CamelCase word`],
    [TIME.test(condition.lastTransitionTime), `the lastTransitionTime of ${type} is not a time`],
    [condition.observedGeneration === observedGeneration, `${type} tells of another generation than the status`],
  ];
}

function phaseChecks({ conditions = [], usefulErrorMessage, componentsReady = '0/0' }: AppStatus): Check[] {
  const types = conditions.map(({ type }) => type);
  const failed = types.includes('ReconcileFailed') || types.includes('DeleteFailed');
  const succeeded = types.includes('ReconcileSucceeded');
  const ready = conditions.find(({ type }) => type === 'Ready')?.status;
  const [healthy, total] = componentsReady.split('/');
  return [
    [types.filter((type) => PHASE_TYPES.includes(type)).length === 1, 'there is not exactly one phase condition'],
    [ready !== undefined, 'Ready is missing'],
    [failed || !types.includes('Stalled'), 'Stalled stands beside no failure'],
    [!failed || Boolean(usefulErrorMessage), 'a failure has no usefulErrorMessage'],
    [failed || usefulErrorMessage === undefined, 'usefulErrorMessage stands beside no failure'],
    [ready !== 'True' || succeeded, 'Ready is True without ReconcileSucceeded'],
    [!succeeded || (ready === 'True') === (healthy === total), 'Ready disagrees with componentsReady'],
  ];
}

function componentChecks({ components = [], componentsReady }: AppStatus): Check[] {
  if (componentsReady === undefined) return [[components.length === 0, 'components come without componentsReady']];
  const [healthy = NaN, total = NaN] = /^(\d+)\/(\d+)$/.exec(componentsReady)?.slice(1).map(Number) ?? [];
  if (!(healthy <= total)) return [[false, 'componentsReady is not of the form 3/4']];
  const unhealthy = components.filter(({ health }) => health !== 'Healthy').length;
  return [
    [components.length === Math.min(total, CAPS.components), 'componentsReady counts other objects than components'],
    [
      unhealthy === Math.min(total - healthy, CAPS.components),
      'componentsReady disagrees with the health of components',
    ],
    [components.slice(unhealthy).every(({ health }) => health === 'Healthy'), 'the unhealthy components are not first'],
  ];
}
