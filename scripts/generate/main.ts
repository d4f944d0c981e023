// Writes the files that follow from the schemas in src/api. Run it as `npm run generate`.
import { writeFileSync } from 'node:fs';
import { textAt } from '../../src/api/json.ts';
import { toYaml } from '../../src/api/yaml.ts';
import { packagePath } from '../../src/host/package.ts';
import { chartFiles } from './chart.ts';
import { appCrd, definitionCrd, healthRuleCrd, predefinedCrd } from './crds.ts';
import { dashboard } from './dashboard.ts';
import { fieldReference } from './field-reference.ts';
import { otherToolsPage } from './other-tools.ts';

const header = '# Written by `npm run generate` from the schemas in src/api.\n';
for (const crd of [appCrd(), definitionCrd(), predefinedCrd(), healthRuleCrd()]) {
  writeFileSync(packagePath(`deploy/crds/${textAt(crd, 'spec', 'names', 'plural')}.yaml`), header + toYaml(crd));
}
writeFileSync(packagePath('deploy/dashboard.json'), dashboard());
writeFileSync(packagePath('docs/fields.md'), fieldReference());
writeFileSync(packagePath('docs/other-tools.md'), otherToolsPage());
for (const [path, text] of Object.entries(chartFiles())) writeFileSync(packagePath(path), text);
