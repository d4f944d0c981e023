import { expect, test } from 'vitest';
import type { App } from '../../../src/api/app.ts';
import type { Definition } from '../../../src/api/definition.ts';
import type { JsonMap } from '../../../src/api/json.ts';
import { ANNOTATION, identityOf } from '../../../src/api/marks.ts';
import { idOf, type KubeObject } from '../../../src/api/object.ts';
import {
  definitionsToDelete,
  deployedElsewhere,
  uninstallBlockerOf,
} from '../../../src/cli/commands/stack/uninstall.ts';

function objectOf(kind: string, name: string, owner?: string, annotations: Record<string, string> = {}): KubeObject {
  const object = { apiVersion: 'towline.dev/v1alpha1', kind, metadata: { name, namespace: 'ns', annotations } };
  if (owner)
    annotations[ANNOTATION.identity] = identityOf({ namespace: 'ns', name: owner, remote: false }, idOf(object));
  return object;
}

function appOf(changes: JsonMap = {}, owner?: string): App {
  const spec = { serviceAccountName: 'a', fetch: [{ inline: {} }], template: [{ stack: {} }], ...changes };
  return { ...objectOf('App', 'blog', owner), spec } as App;
}

test.each([
  [appOf(), undefined],
  [appOf({ template: undefined }), 'no stack step'],
  [appOf({ serviceAccountName: undefined, cluster: { kubeconfigSecretRef: { name: 'a' } } }), 'another cluster'],
  [appOf({}, 'root'), 'the App ns/root deploys it'],
  [appOf({ noopDelete: true }), 'would keep'],
  [appOf({ deploy: [{ kapp: { prune: false } }] }), 'would keep'],
])('what blocks an uninstall, case %#', (app, words) => {
  expect(uninstallBlockerOf(app)).toEqual(words && expect.stringContaining(words));
});

test('only unprotected definitions that the App owns are deleted', () => {
  const own = objectOf('AppDefinition', 'own', 'blog');
  const others = [
    objectOf('AppDefinition', 'foreign', 'shop'),
    objectOf('AppDefinition', 'copy', undefined, own.metadata.annotations),
    objectOf('AppDefinition', 'kept', 'blog', { [ANNOTATION.prune]: 'false' }),
  ];
  expect(definitionsToDelete(appOf(), [own, ...others] as Definition[])).toEqual([own]);
});

test("only another App's instances block an uninstall", () => {
  const instances = [objectOf('Blog', 'a'), objectOf('Blog', 'b', 'blog'), objectOf('Blog', 'c', 'shop')];
  expect(deployedElsewhere(appOf(), instances)).toEqual(['Blog ns/c (App ns/shop)']);
});
