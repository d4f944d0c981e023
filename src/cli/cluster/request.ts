import { appKey, type App } from '../../api/app.ts';
import { shortRevision } from '../../api/wording.ts';
import type { Action, ActionArguments, Proposal } from '../../client/actions/action.ts';
import { watchUntil, type Until } from '../../client/actions/follow.ts';
import { send } from '../../client/actions/send.ts';
import type { RequestResult } from '../../client/request-result.ts';
import { summaryOf } from '../../client/view/summary.ts';
import { suggestFor } from '../../host/suggest.ts';
import type { KubeClient } from '../../kube/client.ts';
import { APPS } from '../../kube/resources.ts';
import type { FollowFlags } from '../flags.ts';
import { formatObject, withoutManagedFields, type Format } from '../output/format.ts';
import { oneLine, paintFor, printError } from '../output/terminal.ts';
import type { Target } from './target.ts';

export const EXIT_CODES = { Succeeded: 0, Failed: 1, Blocked: 2, TimedOut: 3 };

/** Prints a line about the App, or with `format` the App itself. */
export function printApp(app: Target['object'], text: string, format?: Format): void {
  if (format === undefined) console.log(oneLine(`App ${appKey(app.metadata)}: ${text}`));
  else process.stdout.write(formatObject(app, format));
}

/** Plans an action, sends it, and prints its progress on stderr until it has a result, which sets the exit code. */
export async function carryOut<Planned extends Proposal>(
  client: KubeClient,
  app: App,
  request: { action: Action<Planned>; args: ActionArguments; announce?: (sent: Planned) => string[] },
  flags: FollowFlags,
): Promise<void> {
  const { action, args, announce } = request;
  const planned = action.plan(app, args);
  if ('refusal' in planned) return printResult(app, planned.refusal, flags);
  const requested = await send(client, app, planned);
  for (const line of announce?.(planned) ?? []) console.error(oneLine(line));
  if (!flags.wait) return printApp(requested, `${action.name} requested`);
  const until: Until = (watched, check) => watchUntil(client, watched, AbortSignal.timeout(flags.timeout), check);
  const ended = await followRequest(until, action, requested, printProgress);
  printResult(ended.object, ended, flags);
}

/** The result of a request, with the App as it was then. `onLine` is told of each step on the way. */
export async function followRequest(
  until: Until,
  action: Action,
  requested: App,
  onLine?: (line: string) => void,
): Promise<RequestResult & { object: App }> {
  let [object, lastLine] = [requested, ''];
  const result = await until({ resource: APPS, object }, (version) => {
    object = version;
    const progress = action.progress(requested, version);
    const [line = lastLine] = progress.lines;
    if (line !== lastLine) onLine?.(line);
    lastLine = line;
    return progress.result;
  });
  return { ...(result ?? timedOut(lastLine)), object };
}

export function printProgress(line: string): void {
  console.error(paintFor(process.stderr)('dim', oneLine(line)));
}

export function timedOut(state: string): RequestResult {
  return { result: 'TimedOut', message: `it has not ended within --timeout, and goes on. ${state}` };
}

export function printResult(app: Target['object'], { result, message }: RequestResult, { output }: FollowFlags): void {
  if (output !== undefined) process.stdout.write(formatObject(app.status ?? {}, output));
  if (result !== 'Succeeded') printError(message);
  else if (output === undefined) printApp(app, message);
  process.exitCode = EXIT_CODES[result];
}

/** Prints a line for people: on stdout, unless -o reserves that for the App. */
export function reportLine(line: string, { output }: FollowFlags): void {
  if (output === undefined) console.log(line);
  else console.error(line);
}

/** Waits until the App is Ready, unless --no-wait is given, and prints it if -o is. Throws if the deploy fails. */
export async function followNewApp(client: KubeClient, written: App, flags: FollowFlags): Promise<void> {
  const app = flags.wait ? await untilReady(client, written, flags) : written;
  if (flags.output !== undefined) process.stdout.write(formatObject(withoutManagedFields(app), flags.output));
}

async function untilReady(client: KubeClient, written: App, flags: FollowFlags): Promise<App> {
  const advice = `The App stays, and the agent keeps trying. See: ${suggestFor(written, 'status')}`;
  let [app, lastLine] = [written, ''];
  const summary = await watchUntil(
    client,
    { resource: APPS, object: written },
    AbortSignal.timeout(flags.timeout),
    (version) => {
      app = version;
      const { state, description, revision = '', ready = '' } = summaryOf(app);
      if (state === 'Failed') throw new Error(`${app.status?.usefulErrorMessage ?? description}\n${advice}`);
      if (state === 'Ready') return `is Ready at ${shortRevision(revision)}, with ${ready} objects`;
      const line = state === 'Pending' ? 'Waiting for the agent' : description;
      if (line !== lastLine) console.error(oneLine(line));
      lastLine = line;
      return undefined;
    },
  );
  const cause = app.status?.friendlyDescription ?? 'no agent has seen it. Is one running?';
  if (summary === undefined) throw new Error(`the App is not Ready within --timeout: ${cause}\n${advice}`);
  reportLine(oneLine(`App ${appKey(app.metadata)} ${summary}`), flags);
  return app;
}
