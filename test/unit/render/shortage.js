// Fetches and renders under each amount of a shortage, and again once it is over. Prints what came of each.
import { closeSync, openSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { parseAppSpec } from '../../../dist/api/spec/app.js';
import { Fetcher } from '../../../dist/fetch/fetcher.js';
import { pathFolders } from '../../../dist/host/programs.js';
import { loadEngines } from '../../../dist/render/plan.js';
import { Renderer } from '../../../dist/render/renderer.js';

const { cacheDir, url, shortage, amounts } = JSON.parse(process.argv[2]);

/** Each leaves `amount` free, and returns what ends the shortage. */
const SHORTAGES = {
  blocks(amount) {
    const { bavail, bsize } = statfsSync(cacheDir);
    writeFileSync(`${cacheDir}/filler`, Buffer.alloc((bavail - amount) * bsize));
    return () => rmSync(`${cacheDir}/filler`);
  },
  descriptors(amount) {
    const held = [];
    try {
      for (;;) held.push(openSync('/dev/null', 'r'));
    } catch {
      for (const file of held.splice(0, amount)) closeSync(file);
    }
    return () => held.forEach((file) => closeSync(file));
  },
};

const spec = parseAppSpec({ serviceAccountName: 'deployer', fetch: [{ git: { url } }] });
const shared = { references: () => undefined, signal: new AbortController().signal };
const renderer = new Renderer({ toolFolders: pathFolders(process.env), cacheDir });
await loadEngines();

async function outcomeOf(fetcher) {
  try {
    const sources = await fetcher.fetch({ ...shared, namespace: 'team', sources: spec.fetch });
    const app = { metadata: { name: 'shop', namespace: 'team' }, spec };
    const { objects } = await renderer.render({ ...shared, app, sources });
    return objects.map(({ manifest }) => `${manifest.metadata.name} ${manifest.data.text.length}`).join();
  } catch (error) {
    return `${error.details?.terminal ? 'terminal' : 'retried'}: ${error.message}`;
  }
}

const outcomes = { during: [], after: [] };
for (const { amount, isFetched } of amounts) {
  const fetcher = new Fetcher({ cacheDir });
  if (isFetched) await fetcher.fetch({ ...shared, namespace: 'team', sources: spec.fetch });
  const end = SHORTAGES[shortage](amount);
  outcomes.during.push(await outcomeOf(fetcher));
  end();
  // A failed download is not repeated at once, and a worker may fail once more as it ends.
  let outcome = await outcomeOf(fetcher);
  for (let tries = 0; tries < 50 && outcome.startsWith('retried'); tries++)
    outcome = await delay(100, fetcher).then(outcomeOf);
  outcomes.after.push(outcome);
  await fetcher.close();
}
await renderer.close();
console.log(JSON.stringify(outcomes));
