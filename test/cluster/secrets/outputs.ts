// Reads all that Towline has written or serves.
import { gunzipSync } from 'node:zlib';
import type { Command } from 'commander';
import { inject } from 'vitest';
import { textAt } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { createProgram } from '../../../src/cli/program.ts';
import { storedRenders } from '../../support/steering.ts';
import type { Tenant } from '../../support/tenant.ts';

/** Each command, such as `stack install`, with the flags for its default format and for each other one. */
export function commandsWithFormats(parent: Command = createProgram(), lead = ''): [string, string[][]][] {
  return parent.commands.flatMap((command): [string, string[][]][] => {
    const name = lead + command.name();
    if (command.commands.length > 0) return commandsWithFormats(command, `${name} `);
    const output = command.options.find(({ long }) => long === '--output');
    const formats = (output?.argChoices ?? []).filter((format) => format !== output?.defaultValue);
    return [[name, [[], ...formats.map((format) => ['-o', format])]]];
  });
}

export async function metrics(): Promise<string> {
  return (await fetch(`http://${inject('agent').address}/metrics`)).text();
}

/** The first message of one of the page's event streams. */
export async function firstMessage(url: string): Promise<string> {
  let text = '';
  for await (const chunk of (await fetch(url)).body?.pipeThrough(new TextDecoderStream()) ?? []) {
    text += chunk;
    if (/^data: .*\n/m.test(text)) break;
  }
  return text;
}

/** All that the agent has stored in the tenant's namespace, unpacked. */
export async function unpackedRenders(tenant: Tenant): Promise<string> {
  const unpack = (stored: KubeObject): string[] =>
    Object.keys(stored.data ?? {}).map((key) => {
      const bytes = Buffer.from(textAt(stored, 'data', key) ?? '', 'base64');
      return (key.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString();
    });
  return (await storedRenders(tenant)).flatMap(unpack).join('\n');
}
