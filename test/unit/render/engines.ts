import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { resolve } from 'node:path';
import { inject } from 'vitest';
import type { StepSpec } from '../../../src/api/spec/steps.ts';
import { findProgram } from '../../../src/host/programs.ts';
import { Renderer } from '../../../src/render/renderer.ts';
import { outputOf } from '../../support/run.ts';
import { onTestFinished } from '../../support/test-end.ts';
import { folderWith, renderer, settings, type Files } from './rig.ts';
import { KEY, stackFiles } from './stack-files.ts';

export const helm3 = new Renderer({ ...settings, toolFolders: [inject('helm3'), ...settings.toolFolders] });

export const HELMS = [
  ['helm 4', renderer],
  ['helm 3', helm3],
] as const;
/** No registry has ytt, so it is tested where someone has installed it. */
export const HAS_YTT = findProgram('ytt', settings.toolFolders) !== undefined;

export function chart(files: Files = {}, name = 'c', more = ''): Files {
  return { 'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n${more}`, ...files };
}

export function under<T>(folder: string, files: Record<string, T>): Record<string, T> {
  return Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));
}

/** What `helm package` makes of the files. */
export async function packaged(files: Record<string, string | Uint8Array>): Promise<Buffer> {
  const cwd = await folderWith(under('chart', files));
  const [, file = ''] = /to: (.*)/.exec(await outputOf('helm', ['package', 'chart'], { cwd })) ?? [];
  return readFile(resolve(cwd, file));
}

/** A web server on loopback for the running test. */
export async function serve(
  files: Record<string, string | Buffer>,
): Promise<{ url: string; requests: IncomingMessage[] }> {
  const requests: IncomingMessage[] = [];
  const server = createServer((request, response) => {
    requests.push(request);
    const body = files[request.url?.slice(1) ?? ''];
    response.writeHead(body === undefined ? 404 : 200).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}

export interface Engine {
  name: string;
  renderer: Renderer;
  /** The program that the engine needs. */
  tool?: string;
  /** For a step that takes no values: the name of the object that it renders. */
  gives?: string;
  /** Renders the ConfigMap `out`, with the value `v` in its field `v`. */
  good: { files: Files; step: StepSpec };
  /** Files that the engine refuses, and part of the error message. */
  bad: [Files, string];
  /** Renders an object with no name. */
  nameless: Files;
  /** The step, set to read this path. */
  at(path: string): StepSpec;
}

const OUT = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: out}\n';
const NAMELESS = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {}\n';

export const ENGINES: Engine[] = [
  {
    name: 'nunjucks',
    renderer,
    good: { files: { 'a.yaml': `${OUT}v: {{ values.v }}` }, step: { nunjucks: {} } },
    bad: [{ 'a.yaml': '{{ oops }}' }, 'a.yaml'],
    nameless: { 'a.yaml': NAMELESS },
    at: (path) => ({ nunjucks: { paths: [path] } }),
  },
  ...HELMS.map(([name, own]): Engine => ({
    name,
    renderer: own,
    tool: 'helm',
    good: { files: chart({ 'templates/a.yaml': `${OUT}v: {{ toJson .Values.v }}` }), step: { helmTemplate: {} } },
    bad: [{ 'templates/a.yaml': '{{ oops }}' }, 'templates/a.yaml:1'],
    nameless: { 'templates/a.yaml': NAMELESS },
    at: (path) => ({ helmTemplate: { path } }),
  })),
  {
    name: 'kustomize',
    renderer,
    tool: 'kustomize',
    good: {
      files: { 'kustomization.yaml': 'resources: [a.yaml]', 'a.yaml': OUT },
      step: { kustomize: { patches: [{ patch: `${OUT}v: {{ values.v }}` }] } },
    },
    bad: [{ 'a.yaml': 'a: [' }, 'a.yaml'],
    nameless: { 'a.yaml': NAMELESS },
    at: (path) => ({ kustomize: { path } }),
  },
  {
    name: 'cue',
    renderer,
    tool: 'cue',
    good: {
      files: {
        'a.cue': 'package a\nin: v: _\nout: {apiVersion: "v1", kind: "ConfigMap", metadata: name: "out", v: in.v}',
      },
      step: { cue: { inputExpression: '"in"', outputExpression: 'out' } },
    },
    bad: [{ 'a.cue': 'package a\nout: oops' }, 'a.cue:2'],
    nameless: { 'a.cue': 'package a\nout: {apiVersion: "v1", kind: "ConfigMap"}' },
    at: (path) => ({ cue: { paths: [path] } }),
  },
  {
    name: 'ytt',
    renderer,
    tool: 'ytt',
    good: { files: { 'a.yaml': `#@ load("@ytt:data", "data")\n${OUT}v: #@ data.values.v` }, step: { ytt: {} } },
    bad: [{ 'a.yaml': 'a: #@ oops' }, 'a.yaml:1'],
    nameless: { 'a.yaml': NAMELESS },
    at: (path) => ({ ytt: { paths: [path] } }),
  },
  {
    name: 'stack',
    renderer,
    gives: 'blogs.example.com',
    good: { files: stackFiles(), step: { stack: {} } },
    bad: [{ 'crds/blog.yaml': 'a: [' }, 'crds/blog.yaml:1'],
    nameless: { 'crds/blog.yaml': NAMELESS },
    at: (path) => ({ stack: { path } }),
  },
  {
    name: 'stackInstance',
    renderer,
    good: {
      files: {
        ...stackFiles({
          postCreate: [{ directory: 'app', bindings: [{ from: 'spec.v', kind: 'ConfigMap', name: 'out', to: 'v' }] }],
        }),
        ...under('app', { 'kustomization.yaml': 'resources: [a.yaml]', 'a.yaml': OUT }),
      },
      step: { stackInstance: { crd: KEY } },
    },
    bad: [{ 'app/a.yaml': 'a: [' }, 'app/kustomization.yaml'],
    nameless: { 'app/a.yaml': NAMELESS },
    at: (path) => ({ stackInstance: { path, crd: KEY } }),
  },
];
