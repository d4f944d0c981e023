import { isCelError } from '@bufbuild/cel';
import { Failure, messageOf } from '../../api/failure.ts';
import type { KubeObject } from '../../api/object.ts';
import type { HealthCheck } from '../../api/spec/deploy.ts';
import { compileCel, type Program } from '../../host/cel.ts';
import { TooSlowError } from '../../host/time-limit.ts';
import { failed, HEALTHY, progressing, type Health } from './verdict.ts';

const programs = new WeakMap<HealthCheck, { ready: Program; failed: Program | undefined }>();

/** Throws a Failure for an expression that does not parse, or that takes too long. */
export function compile(check: HealthCheck): { ready: Program; failed: Program | undefined } {
  const programOf = (expression: string): Program => asHealthCheck(check, () => compileCel(expression));
  const compiled = programs.get(check) ?? {
    ready: programOf(check.ready),
    failed: check.failed === undefined ? undefined : programOf(check.failed),
  };
  programs.set(check, compiled);
  return compiled;
}

export function checkedHealth(check: HealthCheck, live: KubeObject): Health {
  const compiled = compile(check);
  const run = (program: Program | undefined): unknown => program && asHealthCheck(check, () => program(live));
  if (run(compiled.failed) === true) return failed(`its health check holds: ${check.failed ?? ''}`);
  const ready = run(compiled.ready);
  if (ready === true) return HEALTHY;
  // Until a controller writes a status, most expressions fail on a missing field.
  if (isCelError(ready))
    return progressing(`its health check has no answer yet: ${check.ready}: ${causeOf(ready, live)}`);
  if (ready === false) return progressing(`its health check does not hold: ${check.ready}`);
  return failed(`its health check gives neither true nor false: ${check.ready}`);
}

/** A CEL error can quote the object's data. */
function causeOf(error: unknown, live: KubeObject): string {
  return live.kind === 'Secret' ? 'it cannot be evaluated' : messageOf(error);
}

function asHealthCheck<T>(check: HealthCheck, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new Failure({
      stage: 'health',
      reason: 'InvalidHealthCheck',
      where: `the health check for ${check.kind}`,
      cause: messageOf(error),
      hint: 'Correct it in deploy[0].apply.healthChecks.',
      terminal: !(error instanceof TooSlowError),
    });
  }
}
