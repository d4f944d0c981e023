import type { HostCalls } from './contract.ts';

export type Callable = (...args: unknown[]) => unknown;

export interface Template {
  render(): string;
  compile(): void;
}

export interface Environment {
  globals: Record<string, unknown>;
  filters: Record<string, Callable>;
  tests: Record<string, Callable>;
  getTest(name: string): Callable;
  getTemplate(name: unknown, eager: boolean, from: string, optional: boolean, done: Callable): void;
}

interface Library {
  Environment: new (loaders: never[], options: object) => Environment;
  Template: new (source: { type: 'code'; obj: unknown }, environment: Environment, path: string) => Template;
  runtime: Record<string, unknown> & { site: number };
}

const globals = globalThis as unknown as { nunjucks: Library; callHost(request: string): string };

export const { nunjucks } = globals;

export function callHost<Name extends keyof HostCalls>(
  name: Name,
  ...args: Parameters<HostCalls[Name]>
): ReturnType<HostCalls[Name]> {
  return JSON.parse(globals.callHost(JSON.stringify([name, ...args]))) as ReturnType<HostCalls[Name]>;
}
