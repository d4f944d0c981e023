import type { AppName } from '../../api/app.ts';
import type { FileOutput } from '../manifests/output.ts';
import type { SourceFile } from '../source-file.ts';
import type { Layer } from '../values/merge.ts';

export interface NunjucksTask {
  kind: 'nunjucks';
  files: SourceFile[];
  /** Which of `files` to render. */
  templates: string[];
  roots: string[];
  app: AppName;
  layers: Layer[];
  schemas: SourceFile[];
  /** The templates render patches, which need not be complete objects. */
  patches?: boolean;
}

export interface NunjucksResult {
  files: FileOutput[];
  /** The paths that templates asked for. */
  used: string[];
}

export interface ValuesTask {
  kind: 'values';
  files: [];
  layers: Layer[];
  schemas: SourceFile[];
  keepNulls: boolean;
}

export interface SopsTask {
  kind: 'sops';
  files: [SourceFile];
  identities: string[];
}

export interface SopsResult {
  bytes: Uint8Array;
  secretTexts: string[];
}

export interface TaskHost {
  onFile: (path: string) => void;
  findFile: (path: string) => SourceFile | undefined;
}
