import { decoded, type SourceFile } from '../../../api/files.ts';
import { isEncryptedDotenv } from '../encrypted.ts';
import { parseDotenv } from './dotenv.ts';
import type { SopsFile } from './format.ts';
import { parseIni } from './ini.ts';
import { parseYaml } from './yaml.ts';

/** Goes by the content, since people give encrypted files any name. Undefined if the file has no SOPS metadata. */
export function parseSopsFile(file: SourceFile): SopsFile | undefined {
  const text = decoded(file);
  if (/^\[sops\]$/m.test(text)) return parseIni(file.path, text);
  return isEncryptedDotenv(file.bytes) ? parseDotenv(file.path, text) : parseYaml(file.path, text);
}
