import type { JsonMap } from '../../src/api/json.ts';

const DATASOURCE = { type: 'prometheus', uid: '${datasource}' };
const JOB = 'job=~"$job"';
/** Grafana's grid is 24 columns wide. */
const COLUMNS = 24;

interface Panel {
  type: keyof typeof STYLES;
  title: string;
  description: string;
  unit?: string;
  /** Each query by its legend. */
  queries: Record<string, string>;
  /** For a single figure: its colour at 0, and from 1 on. */
  colours?: [atZero: string, above: string];
}

/** A single figure and a table show the present, so that a deleted App or a former leader leaves no trace in them. */
const STYLES = {
  stat: { height: 4, query: { instant: true }, panel: { options: { colorMode: 'background', graphMode: 'none' } } },
  table: {
    height: 8,
    query: { instant: true, format: 'table' },
    panel: {
      transformations: [
        {
          id: 'organize',
          options: {
            excludeByName: { Time: true, Value: true },
            indexByName: { app_namespace: 0, app_name: 1 },
            renameByName: { app_namespace: 'Namespace', app_name: 'App' },
          },
        },
      ],
    },
  },
  timeseries: { height: 8, query: { range: true }, panel: { options: { tooltip: { mode: 'multi', sort: 'desc' } } } },
};

/** Two pods can report an App while the Lease changes hands. */
function ofApps(metric: string): string {
  return `max by (app_namespace, app_name) (${metric}{${JOB}, app_namespace=~"$namespace"})`;
}

function rate(metric: string, by: string, matcher?: string): string {
  return `sum by (${by}) (rate(${metric}{${[JOB, matcher].filter(Boolean).join(', ')}}[$__rate_interval]))`;
}

function stat(title: string, description: string, query: string, ...colours: [string, string]): Panel {
  return { type: 'stat', title, description, queries: { [title]: query }, colours };
}

function table(title: string, description: string, query: string): Panel {
  return { type: 'table', title, description, queries: { [title]: query } };
}

function graph(title: string, description: string, unit: string, queries: Panel['queries']): Panel {
  return { type: 'timeseries', title, description, unit, queries };
}

const READY = ofApps('towline_app_ready');
const STALLED = ofApps('towline_app_stalled');
const DRIFTED = ofApps('towline_app_drifted_objects');

/** The lines of the dashboard. No query has `or vector(0)`, which would show a missing agent as "nothing is wrong". */
const LINES: Panel[][] = [
  [
    stat(
      'Leaders',
      'One for each shard. Without one, nothing is deployed.',
      `sum(towline_leader{${JOB}})`,
      'red',
      'green',
    ),
    stat('Apps', 'The Apps that the leaders serve.', `count(${READY})`, 'blue', 'blue'),
    stat('Not Ready', 'Apps that fail, wait or are being deployed.', `sum(1 - ${READY})`, 'green', 'orange'),
    stat('Stalled', 'Apps that fail until one of their inputs changes.', `sum(${STALLED})`, 'green', 'red'),
    stat('Drifted', 'Apps with objects that were left drifted.', `sum(${DRIFTED} > bool 0)`, 'green', 'orange'),
  ],
  [
    table('Apps that are not Ready', 'For the cause: towline status APP -n NAMESPACE', `${READY} == 0`),
    table('Apps that are stalled', 'They are not retried. Push a fix, or change the App.', `${STALLED} == 1`),
    table('Apps that have drifted', 'Their objects differ from the source.', `${DRIFTED} > 0`),
  ],
  [
    graph('Apps', 'How many Apps are in each condition.', 'none', {
      Ready: `sum(${READY})`,
      'Not Ready': `sum(1 - ${READY})`,
      Stalled: `sum(${STALLED})`,
    }),
    graph('Runs by result', 'Apps that entered a phase, deployed or failed in a new way.', 'opm', {
      '{{phase}}': `60 * ${rate('towline_runs_total', 'phase')}`,
    }),
    graph('Drift', 'Drift that was corrected, or only reported.', 'opm', {
      '{{action}}': `60 * ${rate('towline_drift_total', 'action')}`,
    }),
  ],
  [
    graph('Time in each stage', 'The 95th percentile.', 's', {
      '{{stage}}': `histogram_quantile(0.95, ${rate('towline_stage_duration_seconds_bucket', 'stage, le')})`,
    }),
    graph('Failures in each stage', 'Retries count too.', 'opm', {
      '{{stage}}': `60 * ${rate('towline_stage_duration_seconds_count', 'stage', 'result="failure"')}`,
    }),
    graph('Queue', 'Work that waits for its turn. If it never empties, raise --concurrency or add a shard.', 'none', {
      '{{instance}}': `towline_queue_depth{${JOB}}`,
    }),
  ],
  [
    graph('Git requests', 'Polls and downloads.', 'opm', {
      '{{kind}} {{result}}': `60 * ${rate('towline_git_requests_total', 'kind, result')}`,
    }),
    graph('Kubernetes requests', 'Code 0 means that there was no response.', 'reqps', {
      '{{code}}': rate('towline_api_requests_total', 'code'),
    }),
    graph('Webhooks received', 'Pushes that git hosts and registries announced.', 'opm', {
      '{{result}}': `60 * ${rate('towline_webhooks_total', 'result')}`,
    }),
  ],
  [
    graph('Notifications', 'Attempts to send, by receiver and result. One that is dropped is lost.', 'opm', {
      '{{type}} {{result}}': `60 * ${rate('towline_notifications_total', 'type, result')}`,
    }),
    graph('Notifications that wait', 'They pile up while a receiver does not answer.', 'none', {
      '{{instance}}': `towline_notifications_waiting{${JOB}}`,
    }),
  ],
  [
    graph('CPU', 'Of the agent and its worker threads, as a share of one core.', 'percentunit', {
      '{{instance}}': rate('process_cpu_seconds_total', 'instance'),
      '{{instance}} main thread': rate('nodejs_eventloop_active_seconds_total', 'instance'),
    }),
    graph('Memory', 'Of the agent, without the tools that it runs.', 'bytes', {
      '{{instance}}': `process_resident_memory_bytes{${JOB}}`,
      '{{instance}} heap': `nodejs_heap_size_used_bytes{${JOB}}`,
    }),
  ],
];

function panelOf({ type, title, description, unit = 'none', queries, colours }: Panel): JsonMap {
  const thresholds = colours && {
    mode: 'absolute',
    steps: [{ color: 'text', value: null }, ...colours.map((color, value) => ({ color, value }))],
  };
  const targets = Object.entries(queries).map(([legendFormat, expr], index) => ({
    refId: String.fromCharCode('A'.charCodeAt(0) + index),
    expr,
    legendFormat,
    ...STYLES[type].query,
  }));
  const fieldConfig = { defaults: { unit, min: 0, thresholds }, overrides: [] };
  return { type, title, description, datasource: DATASOURCE, targets, fieldConfig, ...STYLES[type].panel };
}

function variable(name: string, label: string, query: string, allValue?: string): JsonMap {
  const all = { multi: true, includeAll: true, allValue, current: { text: 'All', value: '$__all' } };
  // With `refresh: 2`, Grafana asks for the values again when the time range changes.
  return { type: 'query', name, label, datasource: DATASOURCE, query, refresh: 2, sort: 1, ...all };
}

/** The text of deploy/dashboard.json, in Grafana's classic model. */
export function dashboard(): string {
  let y = 0;
  const panels = LINES.flatMap((line) => {
    const edge = (index: number): number => Math.round((index * COLUMNS) / line.length);
    const [top, h] = [y, Math.max(...line.map(({ type }) => STYLES[type].height))];
    y += h;
    return line.map((panel, index) => ({
      gridPos: { x: edge(index), y: top, w: edge(index + 1) - edge(index), h },
      ...panelOf(panel),
    }));
  });
  const variables = [
    { type: 'datasource', name: 'datasource', label: 'Prometheus', query: 'prometheus' },
    // "All" must list these jobs, since other programs have metrics named process_ and nodejs_ too.
    variable('job', 'Job', 'label_values(towline_leader, job)'),
    variable('namespace', 'Namespace', `label_values(towline_app_ready{${JOB}}, app_namespace)`, '.*'),
  ];
  const model = {
    uid: 'towline',
    title: 'Towline',
    tags: ['towline', 'gitops'],
    schemaVersion: 39,
    editable: true,
    graphTooltip: 1,
    refresh: '1m',
    time: { from: 'now-6h', to: 'now' },
    templating: { list: variables },
    panels: panels.map((panel, index) => ({ id: index + 1, ...panel })),
  };
  return `${JSON.stringify(model, undefined, 2)}\n`;
}
