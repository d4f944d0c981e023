export interface Figure {
  name: string;
  value: number;
  unit?: string;
  /** Absent for a figure that has no target. */
  target?: { text: string; met: boolean };
  detail?: string;
}

export interface Row extends Figure {
  part: string;
}

export function atMost(limit: number, figure: Figure): Figure {
  return { ...figure, target: { text: limit === 0 ? '0' : `at most ${limit}`, met: figure.value <= limit } };
}

export function under(limit: number, figure: Figure): Figure {
  return { ...figure, target: { text: `under ${limit}`, met: figure.value < limit } };
}

export function slowest(name: string, times: readonly number[]): Figure {
  return { name, value: Math.max(...times), unit: 's', detail: `the slowest of ${times.map(rounded).join(', ')}` };
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;
}

export function rounded(value: number): string {
  return String(Number(value.toFixed(value < 10 ? 2 : 1)));
}

/** A Markdown table, aligned for a terminal. */
export function tableOf(rows: readonly Row[]): string {
  const header = ['Part', 'Figure', 'Measured', 'Target', 'Result', 'Detail'];
  const cells = rows.map(({ part, name, value, unit = '', target, detail = '' }) => {
    const result = target === undefined ? '' : target.met ? 'met' : 'MISSED';
    return [part, name, `${rounded(value)} ${unit}`.trim(), target?.text ?? '', result, detail];
  });
  const widths = header.map((title, column) =>
    title === 'Detail' ? title.length : Math.max(title.length, ...cells.map((line) => line[column]?.length ?? 0)),
  );
  return [header, widths.map((width) => '-'.repeat(width)), ...cells]
    .map((line) => `| ${line.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`)
    .join('\n');
}
