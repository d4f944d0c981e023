import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { listAt } from '../../../src/api/json.ts';
import { bundledObjects } from '../../../src/host/manifests.ts';
import { packagePath } from '../../../src/host/package.ts';
import { towline } from '../../support/commands.ts';

const page = readFileSync(packagePath('docs/operations.md'), 'utf8');

test("the manual's table has the agent's flags", async () => {
  const { stdout } = await towline(['agent', '--help']);
  const documented = page.match(/(?<=^\| (`--[a-z-]+`, )?`)--[a-z-]+/gm) ?? [];
  expect([...documented, '--help']).toEqual(stdout.match(/(?<=^ {2}(-\w, )?)--[a-z-]+/gm));
});

test('the manual quotes the command of the Deployment', () => {
  const [container] = listAt(bundledObjects('deploy/deployment.yaml')[0], 'spec', 'template', 'spec', 'containers');
  expect(page).toContain(`\`towline ${listAt(container, 'args').join(' ')}\``);
});
