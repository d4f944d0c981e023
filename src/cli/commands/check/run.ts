import { appendFile } from 'node:fs/promises';
import { openCheckout } from '../../local/checkout.ts';
import { withCommit } from '../../local/commits.ts';
import { formatManifest } from '../../output/format.ts';
import type { Trial } from './apps.ts';
import { baseOf } from './base.ts';
import { check } from './check.ts';
import { githubOf } from './github.ts';
import { MAX_MINUTES } from './limits.ts';
import { markdownOf } from './markdown.ts';
import { Renders } from './render/renders.ts';
import type { CheckReport, Format } from './report.ts';
import { textOf } from './text.ts';

const FORMATS = {
  text: textOf,
  json: (report) => formatManifest(report, 'json'),
  markdown: markdownOf,
  github: githubOf,
} satisfies Record<string, Format>;

/** By the flag that asks for each. */
const TRIALS: Record<string, () => Promise<Trial>> = {
  sandbox: async () => (await import('./sandbox/trial.ts')).trySandbox,
};

export interface CheckFlags extends Record<string, unknown> {
  repo?: string[];
  base?: string;
  output: keyof typeof FORMATS;
}

/** Resolves with whether there are problems. */
export async function runCheck(dir: string, flags: CheckFlags): Promise<boolean> {
  const control = new AbortController();
  const stop = (): void => control.abort(new Error('the check was interrupted'));
  const late = new Error(`the check took longer than the limit of ${MAX_MINUTES} minutes`);
  const timer = setTimeout(() => control.abort(late), MAX_MINUTES * 60_000);
  process.once('SIGINT', stop).once('SIGTERM', stop);
  try {
    const report = await reportOf(dir, flags, control.signal);
    process.stdout.write(FORMATS[flags.output](report));
    const summary = flags.output === 'github' && process.env.GITHUB_STEP_SUMMARY;
    if (summary) await appendFile(summary, markdownOf(report));
    return report.findings.some(({ level }) => level === 'problem');
  } finally {
    clearTimeout(timer);
    process.off('SIGINT', stop).off('SIGTERM', stop);
  }
}

async function reportOf(dir: string, flags: CheckFlags, signal: AbortSignal): Promise<CheckReport> {
  const checkout = await openCheckout(dir, flags.repo);
  const base = flags.base === undefined ? undefined : await baseOf(checkout, flags.base);
  const trials = await Promise.all(Object.entries(TRIALS).flatMap(([flag, load]) => (flags[flag] ? load() : [])));
  const renders = new Renders(checkout, base?.branch, signal);
  const request = { checkout, renders, trials, signal };
  try {
    const report = await (base
      ? withCommit(checkout.top, base.commit, ({ tree }) => check({ ...request, base: { ...base, tree } }))
      : check(request));
    signal.throwIfAborted();
    return report;
  } finally {
    await renders.close();
  }
}
