import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { chromium, type Page } from 'playwright-core';
import { packagePath } from '../../src/host/package.ts';
import { start } from '../../test/support/run.ts';
import { program } from '../../test/support/servers/programs.ts';
import { atMost, median, rounded, type Figure } from '../report.ts';
import { churn, createPageFleet, ROOT } from '../rig/page-fleet.ts';
import type { Rig } from '../rig/rig.ts';
import { secondsOf } from '../rig/timing.ts';
import { usageOf } from '../rig/usage.ts';

/** Each view's address, and what shows that it is drawn. */
const VIEWS = {
  list: ['#/', '.apps .stop'],
  tree: ['#/tree', '.kin[aria-level="2"]'],
  promotions: ['#/promotions', '.stage'],
  "the parent's page": [`#/apps/${ROOT.namespace}/${ROOT.name}`, '.children a'],
} as const;
const QUERY = 'service-1';

/** The browser reports no task under 50 ms. A timer that is set in a frame's callback runs once that frame is painted. */
const METERS = `
  window.meters = { keys: [], tasks: [] };
  new PerformanceObserver((list) => meters.tasks.push(...list.getEntries().map(({ duration }) => duration)))
    .observe({ type: 'longtask' });
  addEventListener('keydown', ({ timeStamp }) =>
    requestAnimationFrame(() => setTimeout(() => meters.keys.push(performance.now() - timeStamp))), true);`;

/** `towline ui` as a process of its own, and its page in Chromium, while Apps change. No agent runs. */
export async function page({ cluster, options }: Rig): Promise<Figure[]> {
  const apps = await createPageFleet(cluster.client, options.pageApps);
  const browser = await chromium.launch({ executablePath: await program('chromium') });
  const ui = start(process.execPath, [packagePath('dist/cli/main.js'), 'ui', '--kubeconfig', cluster.kubeconfig]);
  try {
    const failure = ui.done.then(({ stderr }) => Promise.reject(new Error(`towline ui has ended: ${stderr}`)));
    await Promise.race([ui.child.stdout && once(ui.child.stdout, 'data'), failure]);
    const [url, pid] = [ui.output.stdout.trim(), ui.child.pid ?? 0];
    const tab = await browser.newPage({ viewport: { width: 1280, height: 900 } });
    tab.setDefaultTimeout(options.timeoutSeconds * 1000);
    await tab.addInitScript(METERS);
    const load = async ([address, drawn]: readonly [string, string]): Promise<number> => {
      await tab.goto('about:blank');
      return secondsOf(() => tab.goto(url + address).then(() => tab.waitForSelector(drawn)));
    };
    const figures: Figure[] = [{ name: 'first rows, from a new process', value: await load(VIEWS.list), unit: 's' }];
    for (const [view, place] of Object.entries(VIEWS)) {
      figures.push(atMost(2, { name: `${view}: first rows`, value: await load(place), unit: 's' }));
      const stop = new AbortController();
      const [before, changes] = [usageOf(pid), churn(cluster.client, apps, options.pageChanges, stop.signal)];
      const seconds = await secondsOf(() => use(tab, options.pageSeconds).finally(() => stop.abort()));
      const cpu = (100 * (usageOf(pid).cpuSeconds - before.cpuSeconds)) / seconds;
      const { keys, tasks } = await tab.evaluate<{ keys: number[]; tasks: number[] }>('meters');
      const detail = `the median of ${keys.length}; the slowest took ${rounded(Math.max(...keys))}`;
      figures.push(
        ...(keys.length > 0
          ? [atMost(100, { name: `${view}: keystroke to paint`, value: median(keys), unit: 'ms', detail })]
          : []),
        atMost(200, {
          name: `${view}: longest task`,
          value: Math.max(0, ...tasks),
          unit: 'ms',
          detail: `${tasks.length} took 50 or more`,
        }),
        {
          name: `${view}: CPU of towline ui`,
          value: cpu,
          unit: '% of a core',
          detail: `at ${rounded(await changes)} changes a second`,
        },
      );
    }
    return [...figures, { name: 'peak memory of towline ui', value: usageOf(pid).peakMib, unit: 'MiB' }];
  } finally {
    ui.child.kill();
    await Promise.all([ui.done, browser.close()]);
  }
}

/** Types a search and takes it back, again and again, where the page has a search. */
async function use(tab: Page, seconds: number): Promise<void> {
  await tab.evaluate('meters.tasks.length = 0');
  const search = tab.getByRole('searchbox');
  if ((await search.count()) === 0) return delay(seconds * 1000);
  await search.focus();
  const keys = [...QUERY.split(''), ...QUERY.split('').map(() => 'Backspace')];
  for (let index = 0, end = performance.now() + seconds * 1000; performance.now() < end; index++) {
    await tab.keyboard.press(keys[index % keys.length] ?? '');
    await delay(200);
  }
}
