import { once } from 'node:events';
import type { LogSink } from '../../../client/logs/container-log.ts';
import { readLogs, type LogOptions } from '../../../client/logs/logs.ts';
import { findTarget, withCluster } from '../../cluster/target.ts';
import type { NamespaceFlags } from '../../flags.ts';
import { oneLine, paintFor, printable } from '../../output/terminal.ts';

const WITHHELD_HINT = ' To print it all the same, add --allow-unmasked.';

type LogsFlags = NamespaceFlags & LogOptions & { timestamps?: boolean };

export function runLogs(reference: string, object: string | undefined, flags: LogsFlags): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const { object: target } = await findTarget(cluster, reference);
    const ended = new AbortController();
    const { signal } = ended;
    // A reader such as `head` has closed the pipe.
    for (const stream of [process.stdout, process.stderr]) stream.on('error', () => ended.abort());
    const options = { ...flags, object };
    await readLogs({ ...cluster, target, options, sink: terminalSink(flags, signal), signal });
    if (signal.aborted) process.exitCode = 0;
  });
}

function terminalSink({ timestamps }: LogsFlags, signal: AbortSignal): LogSink {
  const { stdout, stderr } = process;
  const [paint, paintNote] = [paintFor(stdout), paintFor(stderr)];
  let drained: Promise<unknown> | undefined;
  const say = (label: string, text: string): void => {
    // Further lines are indented, so that none can pass for another pod's.
    const line = printable(text).replaceAll('\n', '\n  ');
    if (!signal.aborted) stderr.write(`${paintNote('yellow', `${oneLine(label)}:`)} ${line}\n`);
  };
  return {
    lines(label, lines) {
      const prefix = paint('cyan', `[${oneLine(label)}]`);
      if (lines[0]?.isRemark) return say(label, lines[0].text);
      const printed = lines.map(({ time, text }) => `${prefix} ${timestamps && time ? `${time} ` : ''}${text}\n`);
      if (!signal.aborted) stdout.write(printed.join(''));
    },
    note(label, note) {
      if (note !== undefined) say(label, note.text + (note.problem === 'withheld' ? WITHHELD_HINT : ''));
      if (note?.problem !== undefined) process.exitCode = 1;
    },
    ready() {
      if (!stdout.writableNeedDrain) return undefined;
      return (drained ??= once(stdout, 'drain', { signal }).finally(() => (drained = undefined)));
    },
  };
}
