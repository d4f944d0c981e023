import { readdirSync, readFileSync } from 'node:fs';

/** The unit of times in /proc, on every architecture that Node supports. */
const TICKS_PER_SECOND = 100;

export interface Usage {
  cpuSeconds: number;
  residentMib: number;
  /** The sum of each live process's own peak, which the kernel keeps, so that no spike falls between two samples. */
  peakMib: number;
}

/** The usage of a process and all its descendants. CPU time includes children that have ended. */
export function usageOf(root: number): Usage {
  const processes = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => {
      // See proc_pid_stat(5). The second field is a name that may hold anything.
      const fields = read(pid, 'stat')
        .replace(/^.*\) /s, '')
        .split(' ')
        .map(Number);
      return { pid: Number(pid), parent: fields[1], ticks: sum(fields.slice(11, 15)) };
    });
  const family = processes.filter(({ pid }) => pid === root);
  for (const member of family) family.push(...processes.filter(({ parent }) => parent === member.pid));
  const statuses = family.map(({ pid }) => read(String(pid), 'status'));
  const mib = (field: RegExp): number => sum(statuses.map((status) => Number(field.exec(status)?.[1] ?? 0))) / 1024;
  return {
    cpuSeconds: sum(family.map(({ ticks }) => ticks)) / TICKS_PER_SECOND,
    residentMib: mib(/^VmRSS:\s+(\d+)/m),
    peakMib: Math.max(mib(/^VmHWM:\s+(\d+)/m), mib(/^VmRSS:\s+(\d+)/m)),
  };
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** Empty for a process that has just ended. */
function read(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}
