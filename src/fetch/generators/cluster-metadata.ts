// What a template may see of a cluster's Secret. Tools that nobody has listed write on Secrets too, so most of these
// rules go by the form of a value. They are narrow, since a person's note that vanishes gives a wrong render.
import { ANNOTATION, LABEL } from '../../api/marks.ts';
import type { ObjectMeta } from '../../api/object.ts';
import { compareText } from '../../api/wording.ts';

export interface Cluster {
  name: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
}

const FORMS_OF_DATA = [
  // A map in JSON or as Go prints it, PEM, and JSON in base64, as in a token
  /\{[^{:]*:|map\[|-----BEGIN|eyJ[\w+/-]{8}/,
  // A later line of YAML or of variables
  /[\n\r][ \t-]*"?\w[\w.-]*"?(:\s|:$|=)/,
  // A URL with a password, or with a token for its user
  /:\/\/([^\s/:@]*:[^\s/@]*|\w{20,})@/,
];
/** A longer run of base64 or hex has room for a kubeconfig. */
const MAX_RUN_LENGTH = 128;
const MIN_RUN_LENGTH = 24;
const KEY_OF_COPY = /last-?applied|\/(applied|original)$/i;

const OWN_MARKS = new Set<string>([...Object.values(LABEL), ...Object.values(ANNOTATION)]);
/** These tools note a version, an id or a time at each of their writes. */
const KEY_OF_TOOL =
  /(^|\.)(kapp\.k14s\.io|objectset\.rio\.cattle\.io|external-secrets\.io|emberstack\.com|mittwald\.de|1password\.io|doppler\.com)\//;
/** A digest of the data also lets its reader test a guess at it. */
const KEY_OF_STAMP = /[-_./](hash|checksum|md5|sha\d+|resource-?version|observed-?generation)$/i;
const KEY_OF_TIME = /\/.*(last|sync|update|refresh|renew|rotat|modif|reconcil)/i;
const DATE = /^\d{4}-\d\d-\d\d/;

/** Other keys, such as Argo CD's `name` and `server`, hold what people also note in annotations. */
const KEY_OF_CREDENTIAL = /token|pass|secret|key|cert|config|credential|^value$/i;
/** In a kubeconfig, or in Argo CD's `config`. */
const FIELD_OF_CREDENTIAL = /(?:token|password|secret|key-?data)"?: *["']?([^\s"',}]+)/gi;
/** A shorter text may be in an annotation by chance. */
const MIN_CREDENTIAL_LENGTH = 8;
const MAX_CREDENTIALS = 100;

/** Leaves out the annotations that repeat a credential in the Secret's data, as it is or in base64. */
export function withoutCopies(secret: ObjectMeta, data: ReadonlyMap<string, Buffer>): ObjectMeta {
  const credentials = [...data]
    .flatMap(([key, bytes]) => {
      const text = bytes.toString();
      const fields = [...text.matchAll(FIELD_OF_CREDENTIAL)].map(([, value = '']) => value);
      return KEY_OF_CREDENTIAL.test(key) ? [text.trim(), bytes.toString('base64'), ...fields] : fields;
    })
    .filter(({ length }) => length >= MIN_CREDENTIAL_LENGTH)
    .slice(0, MAX_CREDENTIALS);
  const isCopy = (value: string): boolean => credentials.some((credential) => value.includes(credential));
  return { ...secret, annotations: entriesWhere(secret.annotations ?? {}, (_, value) => !isCopy(value)) };
}

export function clusterOf({ name, labels = {}, annotations = {} }: ObjectMeta): Cluster {
  return {
    name,
    labels: entriesWhere(labels, (key, value) => key === LABEL.cluster || !changesByItself(key, value)),
    annotations: entriesWhere(annotations, (key, value) => !mayCopyData(key, value) && !changesByItself(key, value)),
  };
}

function mayCopyData(key: string, value: string): boolean {
  return (
    KEY_OF_COPY.test(key) ||
    FORMS_OF_DATA.some((form) => form.test(value)) ||
    value.split(/[^A-Za-z\d+]+/).some(({ length }) => length > MAX_RUN_LENGTH) ||
    (/^[\w+/=\r\n-]+$/.test(value) && value.split(/[_=\s-]+/).some(isBase64))
  );
}

/** Base64 has both cases, but unlike a name such as KarpenterNodeInstanceProfile it is not mostly words. */
function isBase64(run: string): boolean {
  if (run.length < MIN_RUN_LENGTH || !/[a-z]/.test(run) || !/[A-Z]/.test(run)) return false;
  return run.replace(/[A-Z]?[a-z]{3,}|\d{4,}/g, '').length * 2 > run.length;
}

/** Kubernetes has tools put a prefix on their keys, and leaves those without one to people. */
function changesByItself(key: string, value: string): boolean {
  const isStamp = KEY_OF_STAMP.test(key) || (KEY_OF_TIME.test(key) && DATE.test(value));
  return key.includes('/') && (OWN_MARKS.has(key) || KEY_OF_TOOL.test(key) || isStamp);
}

function entriesWhere(
  map: Record<string, string>,
  keeps: (key: string, value: string) => boolean,
): Record<string, string> {
  const kept = Object.entries(map).filter(([key, value]) => keeps(key, value));
  return Object.fromEntries(kept.sort(([a], [b]) => compareText(a, b)));
}
