import { describeFailure } from '../api/failure.ts';
import { referencesIn } from '../api/references.ts';
import { phaseConditionOf } from '../api/status.ts';
import type { Requeue } from '../host/queue.ts';
import { gainAccess } from './access.ts';
import { deploy } from './deploy.ts';
import { recall } from './recall.ts';
import { deployOf, prepare } from './reconcile.ts';
import { answerRequests } from './rollback.ts';
import type { Run } from './run.ts';

const UNCHANGED = { phase: 'Unchanged' } as const;

/**
 * A paused or canceled App: its health is followed. Only a paused one may finish the deploy that is under way, or be
 * rolled back.
 */
export async function observeHalted(run: Run): Promise<Requeue> {
  const { app, session, services } = run;
  const halted = app.spec.canceled ? 'Canceled' : 'Paused';
  services.sources.unfollow(session.key);
  const isUnderWay = (): boolean => {
    const { hold, history = [] } = session.status.latest;
    const { type, reason = '' } = phaseConditionOf(session.status.latest) ?? {};
    const isDeploying = type === 'Reconciling' && ['Applying', 'Progressing', 'Pruning'].includes(reason);
    const isRollingBack =
      hold !== undefined && !history.some((one) => one.number === hold.number && one.result === 'Succeeded');
    return halted === 'Paused' && (isDeploying || isRollingBack);
  };
  if (!isUnderWay()) run.publish({ halted, outcome: UNCHANGED });
  try {
    const spec = session.specOf(app);
    const access = await gainAccess(run, spec, referencesIn(spec));
    const { context, presence } = access;
    if (halted === 'Paused') await answerRequests(run, access);
    const underWay = isUnderWay();
    const lost = await recall(run, access, underWay);
    if (lost !== undefined) throw lost;
    const { current } = presence;
    if (current === undefined) {
      run.publish({ halted, outcome: UNCHANGED });
      return {};
    }
    await prepare(run, access, current, underWay);
    const { outcome, components, drifted, dueAt, retry } = await deploy(
      context,
      current.release,
      underWay ? 'all' : 'none',
    );
    run.signal.throwIfAborted();
    run.publish({
      halted,
      components,
      drifted,
      ...(underWay ? { outcome, ...deployOf(presence) } : { outcome: UNCHANGED }),
    });
    return { dueAt, retryWithinMs: underWay && retry ? run.periodMs : undefined };
  } catch (error) {
    const failure = run.failureOf(error, 'apply');
    if (failure !== undefined && isUnderWay()) {
      run.publish({ halted, outcome: { phase: 'ReconcileFailed', failure }, ...deployOf(session.presence) });
    } else if (failure !== undefined) {
      const message = `its health cannot be followed: ${describeFailure(failure)}`;
      const components = session.status.latest.components?.map((item) => ({
        ...item,
        health: 'Progressing' as const,
        message,
      }));
      run.publish({ halted, components, outcome: UNCHANGED });
    }
    return { retryWithinMs: run.periodMs };
  }
}
