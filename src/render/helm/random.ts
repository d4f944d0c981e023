import { digestOf } from '../../api/json.ts';
import { tokensOf } from './tokens.ts';

const RANDOM_FUNCTIONS = [
  'rand(Alpha|AlphaNum|Ascii|Numeric|Bytes|Int)|uuidv4|shuffle',
  'gen(CA|SelfSignedCert|SignedCert)(WithKey)?|genPrivateKey|htpasswd|bcrypt|encryptAES',
  'now|ago',
  // This one is not random, but would refuse the stub of a certificate.
  'buildCustomCert',
];
const RANDOM_FUNCTION = new RegExp(`\\b(${RANDOM_FUNCTIONS.join('|')})\\b`);
const HASH = ' | toJson | sha256sum';

export function callsRandomFunction(template: string): boolean {
  return [...tokensOf(template)].some(({ token }) => RANDOM_FUNCTION.exec(token)?.[0] === token);
}

/**
 * Replaces each call of a Sprig function that uses randomness or the clock by a stub that depends only on the call's
 * arguments. Stubs quote with backticks, so that they can stand in a YAML or JSON string that `tpl` renders.
 */
export function stubRandomFunctions(template: string): string {
  if (!RANDOM_FUNCTION.test(template)) return template;
  /** For each open parenthesis, what to append to the current command. */
  const suffixes = [''];
  let [result, copied] = ['', 0];
  for (const { token, index } of tokensOf(template)) {
    if (RANDOM_FUNCTION.exec(token)?.[0] === token) {
      const [call, suffix] = stubOf(token);
      result += template.slice(copied, index) + call;
      copied = index + token.length;
      if (suffix !== undefined) suffixes.splice(-1, 1, suffix);
    } else if (token === '(') {
      suffixes.push('');
    } else if (token === ')' || token === '|' || token === '}}') {
      result += template.slice(copied, index) + (suffixes.pop() ?? '');
      copied = index;
      if (token !== ')') suffixes.push('');
    }
  }
  return result + template.slice(copied);
}

/** What replaces the function's name, and what follows its arguments. */
function stubOf(name: string): [call: string, suffix?: string] {
  const list = `list \`${name}\``;
  if (name === 'now') return ['(toDate `2006-01-02T15:04:05` `2001-02-03T04:05:06`)'];
  if (name === 'uuidv4') return ['`aaaaaaaa-aaaa-4aaa-aaaa-aaaaaaaaaaaa`'];
  // As the real function does, this stub decodes its arguments from base64.
  if (name === 'buildCustomCert') return ['printf `{Cert: !!binary %q, Key: !!binary %q}`', ' | fromYaml '];
  if (name === 'randInt') return [list, `${HASH} | adler32sum | atoi `];
  if (/^gen.*(CA|Cert)/.test(name)) return [list, `${HASH} | dict \`Key\` \`key\` \`Cert\` `];
  if (!/^rand[AN]/.test(name)) return [list, `${HASH} `];
  // This stub prints as many characters as the argument asks for.
  return [`printf \`%.[2]*[1]s\` (repeat 999 \`x${digestOf(name).slice(0, 7)}\`)`];
}
