import { randomBytes } from 'node:crypto';
import { appKey, type App } from '../../api/app.ts';
import type { JsonMap } from '../../api/json.ts';
import { CLI_FIELD_MANAGER } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import { requestOf } from '../../api/requests.ts';
import { timeOf } from '../../api/status.ts';
import type { RequestResult } from '../../client/endings.ts';
import type { KubeClient } from '../../kube/client.ts';
import { UnreachableError } from '../../kube/errors.ts';
import { named, type Lister } from '../../kube/lists.ts';
import { withLiveLists } from '../../kube/live-lists.ts';
import { APPS, type Resource } from '../../kube/resources.ts';
import type { FollowFlags } from '../flags/request.ts';
import { formatObject, type Format } from '../output/format.ts';
import { oneLine, paintFor, printable } from '../output/terminal.ts';
import type { Target } from './target.ts';

const EXIT_CODES = { Succeeded: 0, Failed: 1, Blocked: 2, TimedOut: 3 };

/** A value that no earlier request has had. */
export function newRequestId(): string {
  return `${timeOf(new Date())}-${randomBytes(3).toString('hex')}`;
}

/** The UID keeps the change from reaching another App that has taken the name. */
export function patchApp(client: KubeClient, { metadata }: App, annotations: JsonMap, spec?: JsonMap): Promise<App> {
  const patch = { metadata: { uid: metadata.uid, annotations }, spec };
  return client.patch<App>(APPS, metadata, patch, { fieldManager: CLI_FIELD_MANAGER });
}

/** Prints a line about the App, or with `format` the App itself. */
export function printApp(app: Target['object'], text: string, format?: Format): void {
  if (format === undefined) console.log(oneLine(`App ${appKey(app.metadata)}: ${text}`));
  else process.stdout.write(formatObject(app, format));
}

/** Shows `judge` each version of an object until it gives an answer. Undefined once the time is up. */
export function watchUntil<T extends KubeObject, Answer>(
  client: KubeClient,
  { resource, object }: { resource: Resource; object: T },
  timeoutMs: number,
  judge: (version: T) => Answer | undefined,
): Promise<Answer | undefined> {
  let last = object;
  const read = async (list: Lister): Promise<T> => {
    try {
      const found = (await list(resource, named(object.metadata))).find(
        (one) => one.metadata.uid === object.metadata.uid,
      );
      if (found === undefined) throw new Error(`the ${resource.kind} was deleted`);
      last = found as T;
    } catch (error) {
      if (!(error instanceof UnreachableError)) throw error;
    }
    return last;
  };
  return withLiveLists(client, async (lists) => {
    for await (const version of lists.follow(read, AbortSignal.timeout(timeoutMs))) {
      const answer = judge(version);
      if (answer !== undefined) return answer;
    }
    return undefined;
  });
}

/**
 * Tells of an App's progress on stderr until `endingOf` knows how it ended, and sets the exit code. `answered` is true
 * once the status takes the App's newest request of that name into account.
 */
export async function followRequest(
  client: KubeClient,
  asked: App,
  name: 'sync' | 'approve' | 'rollback',
  flags: FollowFlags,
  endingOf: (app: App, answered: boolean) => RequestResult | undefined,
): Promise<void> {
  if (!flags.wait) return printApp(asked, `${name} requested`);
  const paint = paintFor(process.stderr);
  let [app, told] = [asked, ''];
  const ending = await watchUntil(client, { resource: APPS, object: asked }, flags.timeout, (version) => {
    app = version;
    const request = requestOf(app, name);
    if (request === undefined) throw new Error('the request was withdrawn');
    const answered = app.status?.requests?.[name] === request;
    const found = endingOf(app, answered);
    const line = (answered && app.status?.friendlyDescription) || 'Waiting for the agent';
    if (found === undefined && line !== told) console.error(paint('dim', oneLine((told = line))));
    return found;
  });
  printResult(app, ending ?? timedOut(told), flags);
}

export function timedOut(state: string): { result: 'TimedOut'; message: string } {
  return { result: 'TimedOut', message: `it has not ended within --timeout, and goes on. ${state}` };
}

export function printResult(
  app: Target['object'],
  { result, message }: RequestResult | ReturnType<typeof timedOut>,
  { output }: FollowFlags,
): void {
  if (output !== undefined) process.stdout.write(formatObject(app.status ?? {}, output));
  if (result !== 'Succeeded') console.error(`towline: ${printable(message)}`);
  else if (output === undefined) printApp(app, message);
  process.exitCode = EXIT_CODES[result];
}
