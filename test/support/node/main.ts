// `npm run test:node`. It gets all that needs the network, and then runs vitest in namespaces that have none.
import { delimiter } from 'node:path';
import { packagePath } from '../../../src/host/package.ts';
import { buildAgentImage } from './agent-image.ts';
import { runIsolated, whyNotIsolated } from './isolation.ts';
import { obtainPrograms, PREPARED, type Prepared } from './programs.ts';

const refusal = await whyNotIsolated();
if (refusal !== undefined) {
  console.error(`The tests on a real node DID NOT RUN: ${refusal}`);
  process.exit(process.env.TOWLINE_NODE === 'required' ? 1 : 0);
}

const programs = await obtainPrograms();
const prepared: Prepared = { ...programs, agentArchive: await buildAgentImage(programs) };
const vitest = [process.execPath, packagePath('node_modules/vitest/vitest.mjs'), 'run', '--project', 'node'];
process.exitCode = await runIsolated([...vitest, ...process.argv.slice(2)], {
  ...process.env,
  PATH: [...programs.folders, process.env.PATH].join(delimiter),
  [PREPARED]: JSON.stringify(prepared),
});
