import { expect, test } from 'vitest';
import { Metrics, type AppState } from '../../../src/host/metrics.ts';

async function linesOf(metrics: Metrics): Promise<string[]> {
  return (await metrics.text()).split('\n');
}

test('counts what happened, and starts the rest at zero', async () => {
  const metrics = new Metrics();
  metrics.observeStage('apply', false, 0.5);
  metrics.countResult('ReconcileFailed');
  metrics.countApiRequest('PATCH', 409);
  metrics.countGitRequest('poll', true);
  metrics.countDrift('corrected');
  expect(await linesOf(metrics)).toEqual(
    expect.arrayContaining([
      'towline_stage_duration_seconds_sum{stage="apply",result="failure"} 0.5',
      'towline_stage_duration_seconds_count{stage="apply",result="success"} 0',
      'towline_runs_total{phase="ReconcileFailed"} 1',
      'towline_api_requests_total{method="PATCH",code="409"} 1',
      'towline_git_requests_total{kind="poll",result="success"} 1',
      'towline_git_requests_total{kind="poll",result="failure"} 0',
      'towline_drift_total{action="corrected"} 1',
      'towline_leader 0',
      expect.stringMatching(/^process_cpu_seconds_total 0*\.?0*[1-9]/),
    ]),
  );
});

test('reads gauges at each scrape, so a deleted App leaves no series', async () => {
  const metrics = new Metrics();
  const apps: AppState[] = [{ namespace: 'team-a', name: 'shop', ready: false, stalled: true, drifted: 2 }];
  metrics.observe({
    waitingNotifications: () => 0,
    queueDepth: () => 7,
    apps: () => apps.values(),
    isLeader: () => true,
  });
  expect(await linesOf(metrics)).toEqual(
    expect.arrayContaining([
      'towline_app_ready{app_namespace="team-a",app_name="shop"} 0',
      'towline_app_stalled{app_namespace="team-a",app_name="shop"} 1',
      'towline_app_drifted_objects{app_namespace="team-a",app_name="shop"} 2',
      'towline_queue_depth 7',
      'towline_leader 1',
    ]),
  );
  apps.pop();
  expect(await metrics.text()).not.toContain('shop');
});
