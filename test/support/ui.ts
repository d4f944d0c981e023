import { expect } from 'vitest';
import { eventually } from './eventually.ts';
import { start, type RunOptions, type Running } from './run.ts';
import { onTestFinished } from './test-end.ts';

/** Starts a command that runs `towline ui`, and waits for its address. It is stopped when the test ends. */
export async function startUi(
  command: string,
  args: readonly string[],
  options?: RunOptions,
): Promise<Running & { url: string }> {
  const ui = start(command, args, options);
  onTestFinished(async () => {
    ui.child.kill('SIGTERM');
    await ui.done;
  });
  await eventually(() => ui.output.stdout.endsWith('\n') || ui.child.exitCode !== null);
  expect(ui.output.stdout, ui.output.stderr).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/[\da-f]{32}\/\n$/);
  return { ...ui, url: ui.output.stdout.trim() };
}

/** Finds a page's address in `printed`, and fetches it with each file and module that it needs. */
export async function expectWholePage(printed: string): Promise<void> {
  const urls = new Set([/http:\/\/127\.0\.0\.1:\d+\/[\da-f]{32}\/$/m.exec(printed)?.[0] ?? printed]);
  for (const url of urls) {
    const response = await fetch(url);
    expect(response.status, url).toBe(200);
    for (const [, path = ''] of (await response.text()).matchAll(/(?:href="|src="| from ['"](?=\.))([\w./-]+)["']/g)) {
      urls.add(new URL(path, url).href);
    }
  }
  expect([...urls].join(' ')).toMatch(/base\.css.*wording\.js/);
}
