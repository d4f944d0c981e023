import { constants } from 'node:os';
import type { Command } from 'commander';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const PARENT_POLL_MS = 500;

export function addDevCommand(program: Command): void {
  program
    .command('dev')
    .description("Deploy a folder's commits to a throwaway local cluster")
    .argument('[dir]', 'a folder of a git repository (default: the bundled example)')
    .option('--tour', 'first walk through a deploy, a change, a prune and a mistake, on the bundled example')
    .addHelpText(
      'after',
      `
This starts a real Kubernetes control plane, a git server and the agent on loopback, and removes
them when it ends. Your own cluster and kubeconfig are left alone. No containers run.

Examples:
  towline dev             Deploy the bundled example, and push to it
  towline dev ./config    Deploy each commit of ./config
  towline dev --tour      See what Towline does`,
    )
    .action(dev);
}

async function dev(dir: string | undefined, { tour = false }: { tour?: boolean }): Promise<void> {
  if (tour && dir !== undefined)
    throw new Error('the tour runs on the bundled example. Leave out --tour or the folder');
  const stop = new AbortController();
  for (const name of STOP_SIGNALS) process.on(name, () => stop.abort(name));
  if (process.env.npm_lifecycle_event !== undefined) {
    // npm and npx send a signal only to the intermediate shell, which exits without forwarding it.
    const parent = process.ppid;
    setInterval(() => process.ppid !== parent && stop.abort('SIGHUP'), PARENT_POLL_MS).unref();
  }
  const { runDev } = await import('./run.ts');
  try {
    await runDev(dir, tour, stop.signal);
  } catch (error) {
    if (!stop.signal.aborted) throw error;
    // A signal interrupted the startup or the tour, so exit with that signal's conventional code.
    process.exitCode = 128 + constants.signals[stop.signal.reason as NodeJS.Signals];
  }
}
