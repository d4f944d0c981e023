import type { AppName } from '../../api/app.ts';
import type { SourceFile } from '../../api/files.ts';
import type { CnabSpec } from '../../api/spec/steps.ts';
import { invalid } from '../errors.ts';
import { Output, type FileOutput } from '../manifests/output.ts';
import { textOf } from '../source-file.ts';
import type { ValuesInput } from '../values/layers.ts';
import { mergeLayers } from '../values/merge.ts';
import { loadSchemaCheck } from '../values/schema.ts';
import type { TaskHost } from '../worker/main.ts';
import { parseBundle, quoted } from './bundle.ts';
import { refuseParametersFromOutputs, refuseUnknownExtensions } from './extensions.ts';
import { invocationImageOf } from './image.ts';
import { refuseUnknownNames } from './names.ts';
import { objectsOf } from './objects.ts';
import { parameterValuesOf } from './parameters.ts';

export interface CnabTask extends ValuesInput {
  file: SourceFile;
  relocation: SourceFile | undefined;
  spec: CnabSpec;
  field: string;
  release: AppName;
}

/** The worker task that reads a bundle. Its definitions hold patterns and references that may take any time. */
export async function prepareCnab(task: CnabTask, host: TaskHost): Promise<() => FileOutput[]> {
  const { file, relocation, layers, spec, field, release } = task;
  const checks = await Promise.all(task.schemas.map(loadSchemaCheck));
  return () => {
    const given = mergeLayers(layers);
    for (const check of checks) check(given, host.onFile);
    host.onFile(file.path);
    const bundle = parseBundle(file);
    refuseUnknownExtensions(bundle);
    refuseParametersFromOutputs(bundle, (name) => Object.hasOwn(given, name));
    const image = invocationImageOf(bundle, relocation);
    const values = parameterValuesOf(bundle, given, mergeLayers(layers.filter(({ isSecret }) => isSecret)));

    const credentials = (spec.credentials ?? []).map(({ name }) => name);
    refuseUnknownNames('credential', credentials, [...bundle.credentials.keys()], `${field}.credentials`);
    const repeated = credentials.find((name, index) => credentials.indexOf(name) < index);
    if (repeated !== undefined)
      throw invalid('InvalidSpec', `${field}.credentials`, `${quoted(repeated)} is listed twice`);

    const objects = objectsOf({ bundle, image, relocation: relocation && textOf(relocation), values, spec, release });
    const output = new Output();
    // The round trip drops the fields that are undefined.
    const documents = objects.map((object) => ({
      value: JSON.parse(JSON.stringify(object)) as unknown,
      origin: file.path,
    }));
    output.addObjects(file.path, documents);
    if (relocation) output.addObjects(relocation.path, []);
    return output.files;
  };
}
