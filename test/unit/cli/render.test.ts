import { describe, expect, test } from 'vitest';
import { towline } from '../../support/commands.ts';
import { chart } from '../render/engines.ts';
import { configMap, folderWith } from '../render/rig.ts';

describe('render --release-revision', () => {
  const template = configMap('r-{{ .Release.Revision }}-{{ .Release.IsInstall }}-{{ .Release.IsUpgrade }}');

  test.for<[string[], string]>([
    [[], 'r-1-true-false'],
    [['--release-revision', '1'], 'r-1-true-false'],
    [['--release-revision', '2'], 'r-2-false-true'],
    [['--release-revision', '999999999'], 'r-999999999-false-true'],
  ])('with %j a chart sees %s', async ([flags, name]) => {
    const dir = await folderWith(chart({ 'templates/a.yaml': template }));
    expect(await towline(['render', dir, ...flags])).toEqual({ code: 0, stdout: configMap(name), stderr: '' });
  });

  test.for(['0', '-1', '1.5', 'two', '', '1000000000'])('refuses %j', async (value) => {
    expect(await towline(['render', '.', `--release-revision=${value}`])).toEqual({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(/--release-revision.*Use a whole number from 1 to 999999999/),
    });
  });
});
