import { pathToFileURL } from 'node:url';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const TOOLS = 'test/support/tools-setup.ts';
const CLUSTER = [TOOLS, 'test/support/global-setup.ts'];
const NODE = 'test/support/node/global-setup.ts';
/** The folders of `test/unit` whose tests need no cluster and no installed tool. */
const FAST = '{agent,api,app,apply,client,controllers,host,kube}';
/** The commands that inspect and steer Apps. They run apart, to keep `npm test` under ten minutes. */
const COMMANDS = 'test/cluster/{inspect,steering}/**/*.test.ts';

/** Makes the many starts of Node cheaper. The release tests and the shared agent run without it. */
const env = {
  NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ''} --import=${pathToFileURL('scripts/optimize-less.js').href}`,
  // Node parses these certificates at each start, and the tests talk only to their own servers.
  NODE_EXTRA_CA_CERTS: '',
  // kubectl would collect garbage several times before it has started.
  GOGC: '400',
};

/** A cluster test can take minutes, so the short unit tests come last and keep the cores busy to the end. */
class ClusterFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isUnit = ({ moduleId }: TestSpecification): number => Number(moduleId.includes('/test/unit/'));
    return (await super.sort(files)).sort((a, b) => isUnit(a) - isUnit(b));
  }
}

export default defineConfig({
  test: {
    setupFiles: 'test/support/each-file.ts',
    testTimeout: 180_000,
    hookTimeout: 120_000,
    // Cluster tests mostly wait, so more files run at once than a small machine has cores.
    maxWorkers: 5,
    // A worker runs many files and loads each module once, so an afterAll in a shared module would run only once.
    isolate: false,
    sequence: { sequencer: ClusterFirst },
    projects: [
      { name: 'fast', include: [`test/unit/${FAST}/**/*.test.ts`, 'test/unit/*.test.ts'], env },
      { name: 'unit', include: ['test/unit/**/*.test.ts'], globalSetup: TOOLS, env },
      { name: 'main', include: ['test/{unit,cluster}/**/*.test.ts'], exclude: [COMMANDS], globalSetup: CLUSTER, env },
      { name: 'commands', include: [COMMANDS], globalSetup: CLUSTER, env },
      { name: 'page', include: ['test/page/**/*.test.ts'], globalSetup: CLUSTER, maxWorkers: 3, env },
      { name: 'faults', include: ['test/faults/**/*.test.ts'], globalSetup: CLUSTER, env },
      { name: 'release', include: ['test/release/**/*.test.ts'], globalSetup: CLUSTER },
      // The files share one agent, and some of them replace or kill it.
      { name: 'node', include: ['test/node/**/*.test.ts'], globalSetup: NODE, fileParallelism: false, env },
    ].map((test) => ({ extends: true, test })),
  },
});
