// What a template may see of a cluster's Secret. Tools that nobody has listed write on Secrets too, so most of these
// rules go by the form of a value.
import { ANNOTATION, LABEL } from '../../api/marks.ts';
import type { ObjectMeta } from '../../api/object.ts';
import { compareText } from '../../api/wording.ts';

export interface Cluster {
  name: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
}

/** A longer annotation has room for a kubeconfig, in whatever encoding. */
const MAX_LENGTH = 256;
const FORMS_OF_DATA = [
  // JSON, YAML, PEM, and a map as Go prints it
  /[{\n\r]|map\[/,
  // JSON in base64, as in a token, and a URL with a login
  /eyJ[\w+/-]{8}|:\/\/[^\s/]*@/,
  // Any other base64, which has a long run of both cases and is no path
  /^(?=.*[a-z])(?=.*[A-Z])(?=.*[A-Za-z\d+]{24})[\w+/-]+=*$/,
];
const KEY_OF_COPY = /last-?applied|\/(applied|original)$/i;

const OWN_MARKS = new Set<string>([...Object.values(LABEL), ...Object.values(ANNOTATION)]);
/** These tools note a version, an id or a time at each of their writes. */
const KEY_OF_TOOL =
  /(^|\.)(kapp\.k14s\.io|objectset\.rio\.cattle\.io|external-secrets\.io|emberstack\.com|mittwald\.de|1password\.io|doppler\.com)\//;
/** A digest of the data also lets its reader test a guess at it. */
const KEY_OF_STAMP = /\/(.*[-_.])?(hash|checksum|md5|sha\d+|resource-?version|generation|last-[\w.-]+)$/i;
const TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d/;

export function clusterOf({ name, labels = {}, annotations = {} }: ObjectMeta): Cluster {
  return {
    name,
    labels: entriesWhere(labels, (key, value) => key === LABEL.cluster || !changesByItself(key, value)),
    annotations: entriesWhere(annotations, (key, value) => !mayCopyData(key, value) && !changesByItself(key, value)),
  };
}

function mayCopyData(key: string, value: string): boolean {
  return value.length > MAX_LENGTH || KEY_OF_COPY.test(key) || FORMS_OF_DATA.some((form) => form.test(value));
}

/** Kubernetes has tools put a prefix on their keys, and leaves those without one to people. */
function changesByItself(key: string, value: string): boolean {
  return (
    key.includes('/') && (OWN_MARKS.has(key) || KEY_OF_TOOL.test(key) || KEY_OF_STAMP.test(key) || TIME.test(value))
  );
}

function entriesWhere(
  map: Record<string, string>,
  keeps: (key: string, value: string) => boolean,
): Record<string, string> {
  const kept = Object.entries(map).filter(([key, value]) => keeps(key, value));
  return Object.fromEntries(kept.sort(([a], [b]) => compareText(a, b)));
}
