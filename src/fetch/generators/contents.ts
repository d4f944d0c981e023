// Runs in a worker, for the `files` generator.
import { decoded, isEncrypted, type SourceFile } from '../../api/files.ts';
import { parseYamlDocuments } from '../../api/yaml.ts';
import { refuseErrorPage } from '../../host/error-page.ts';
import { invalid } from '../problem.ts';
import { SizeCheck } from './file-sizes.ts';

/** The content of each file, as JSON. */
export function parseContents(files: readonly SourceFile[]): string[] {
  // Aliases can make a content much larger than its file.
  const sizes = new SizeCheck();
  return files.map((file) => {
    const json = JSON.stringify(contentOf(file));
    sizes.add(file.path, json.length);
    return json;
  });
}

/** An empty file gives an empty map, so that a template can ask every content for a key. */
function contentOf(file: SourceFile): unknown {
  refuseErrorPage(file);
  const { path } = file;
  const text = decoded(file, 'fetch').replaceAll('\r\n', '\n');
  const [first, second] = parseYamlDocuments(text, path, { stage: 'fetch', laterKeyWins: true });
  if (first === undefined) return {};
  const where = `${path}:${first.line}`;
  if (isEncrypted(first.value)) {
    const hint = 'Exclude it in match, and let the App that needs it decrypt it with a sops step.';
    throw invalid('StillEncrypted', 'this is encrypted with SOPS, and files decrypts nothing', hint, where);
  }
  if (second !== undefined) {
    const hint = 'Write the documents as one list, give each a file, or exclude this one in match.';
    throw invalid(
      'InvalidValues',
      'a second document starts here, and files takes one',
      hint,
      `${path}:${second.line}`,
    );
  }
  if (typeof first.value === 'object') return first.value;
  throw invalid('InvalidValues', 'this is neither a map nor a list', 'Mend it, or exclude it in match.', where);
}
