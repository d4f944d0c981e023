import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { fieldReference } from '../../../scripts/generate/field-reference.ts';
import { packagePath } from '../../../src/host/package.ts';

test('docs/fields.md is what `npm run generate` writes', async () => {
  expect(await readFile(packagePath('docs/fields.md'), 'utf8')).toBe(fieldReference());
});

test('nested fields have their path, and a repeated set is spelt out once', () => {
  expect(fieldReference()).toMatch(/^\| `fetch\[\]\.git\.url` \| string \| Required\./m);
  expect(fieldReference()).toMatch(/^\| `deploy\[\]\.kapp` \|.*Fields as in `deploy\[\]\.apply`/m);
  expect(fieldReference()).not.toContain('kapp.prune');
});
