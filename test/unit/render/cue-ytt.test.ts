import { describe, expect, test } from 'vitest';
import { chart, HAS_YTT, serve } from './engines.ts';
import { configMap, failureOf, namesOf, render } from './rig.ts';

const object = (name: string): string => `{apiVersion: "v1", kind: "ConfigMap", metadata: name: ${name}}`;

describe('cue', () => {
  const module = (more = ''): string => `module: "example.com/shop"\nlanguage: version: "v0.9.0"\n${more}`;

  test('imports within its module, reads values.yaml, and finds objects within maps and lists', async () => {
    const files = {
      'cue.mod/module.cue': module(),
      'lib/lib.cue': 'package lib\nname: "lib"',
      'app/a.cue': `package app\nimport "example.com/shop/lib"\nconfig: n: string\nall: {a: ${object('lib.name')}, b: [${object('config.n')}]}`,
      'values.yaml': '"n": default',
    };
    const cue = { paths: ['./app'], inputExpression: 'config:', outputExpression: 'all' };
    expect(await namesOf(files, { template: [{ cue }] })).toEqual(['lib', 'default']);
  });

  test('refuses a value that is not an object', async () => {
    const failure = await failureOf(
      render({ 'a.cue': `package a\nn: 1\no: ${object('"a"')}` }, { template: [{ cue: {} }] }),
    );
    expect(failure.reason).toBe('InvalidManifest');
  });

  test('downloads no module', async () => {
    const files = {
      'cue.mod/module.cue': module('deps: "modules.invalid/lib@v0": v: "v0.1.0"'),
      'a.cue': 'package a\nimport "modules.invalid/lib"\nlib',
    };
    expect((await failureOf(render(files, { template: [{ cue: {} }] }))).message).toMatch(
      /cannot resolve .* to registry|not found/,
    );
  });
});

test('a ytt step takes no URL for a path', async () => {
  const server = await serve({ 'a.yaml': configMap('a') });
  const template = [{ ytt: { paths: [`${server.url}/a.yaml`] } }];
  expect([(await failureOf(render({}, { template }))).reason, server.requests]).toEqual(['FileNotFound', []]);
});

if (HAS_YTT) {
  describe('ytt', () => {
    test('applies inline overlays to the output of the step before', async () => {
      const overlay = '#@ load("@ytt:overlay", "overlay")\n#@overlay/match by=overlay.all\n---\nmetadata:\n  name: b';
      const inline = { pathsFrom: [{ configMapRef: { name: 'o' } }] };
      const setting = {
        template: [{ helmTemplate: {} }, { ytt: { inline } }],
        referenced: { 'ConfigMap/o': { 'o.yml': overlay } },
      };
      expect(await namesOf(chart({ 'templates/a.yaml': configMap('a') }), setting)).toEqual(['b']);
    });

    test('has its own defaults and libraries, and reads no values file as a template', async () => {
      const files = {
        'config/a.yml': `#@ load("@ytt:data", "data")\n#@ load("lib/f.star", "f")\n# plain\n${configMap('#@ f(data.values)')}`,
        'config/lib/f.star': 'def f(v):\n  return v.a + v.b\nend',
        'config/prod.yml': 'b: z',
        'values.yaml': '#@data/values\n---\na: x\nb: w',
      };
      const ytt = {
        paths: ['config', 'values.yaml'],
        ignoreUnknownComments: true,
        valuesFrom: [{ path: 'config/prod.yml' }],
      };
      expect(await namesOf(files, { template: [{ ytt }] })).toEqual(['xz']);
    });
  });
}
