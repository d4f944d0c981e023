import { isMap, listAt, textAt, valueAt } from '../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import { CEDED_FIELDS, managersOf } from './controllers.ts';
import { holdersOf, holding, isOwnEntry } from './field-set.ts';
import { isByDeployer, isHandEdit } from './hand-edits.ts';
import { isWithin, withValueAt, type Path } from './path.ts';
import { mapPlaces, topOf } from './pattern.ts';
import { podSpecPathOf } from './pod-spec.ts';

/** A line break in base64. Manifests have it because old API servers refused an empty `caBundle`. */
const DUMMY_CA = 'Cg==';
const CERTIFICATE_FIELD = /^caBundle$|\.crt$/;

/**
 * The manifest without the fields that it leaves to others: placeholders that were filled, and fields that a known
 * controller has taken. `ceded` has their paths in the live object.
 */
export function withoutCededFields(
  manifest: KubeObject,
  live: KubeObject,
  targetedBy: readonly string[] = [],
): { manifest: KubeObject; ceded: Path[] } {
  const filled = placeholdersIn(manifest, live).filter(({ inLive }) => isFilled(live, inLive));
  const ceded = filled.map(({ inLive }) => inLive);
  let result: unknown = filled.reduce((rest, { inManifest }) => withValueAt(rest, inManifest, undefined), manifest);
  const kind = kindKeyOf(manifest);
  for (const row of CEDED_FIELDS.filter(({ kinds }) => kinds.includes(kind))) {
    result = mapPlaces(topOf(result, live), row.field, ({ want, have, path }) => {
      if (want === undefined || !row.condition.isMet({ manifest, live, targetedBy, value: have })) return want;
      if (!holdersOf(live, path).some(({ manager = '' }) => managersOf([row]).includes(manager))) return want;
      ceded.push(path);
      return undefined;
    });
  }
  return { manifest: result as KubeObject, ceded };
}

/** The fields that are empty in the manifest and have a text in the live object. List items are paired by name. */
function placeholdersIn(manifest: KubeObject, live: KubeObject): { inManifest: Path; inLive: Path }[] {
  const found: { inManifest: Path; inLive: Path }[] = [];
  const search = (want: unknown, have: unknown, inManifest: Path, inLive: Path): void => {
    if (typeof have === 'string') {
      const isEmpty = want === '' || want === null || (want === DUMMY_CA && inLive.at(-1) === 'caBundle');
      if (isEmpty && have !== '' && have !== want) found.push({ inManifest, inLive });
    } else if (isMap(want) && isMap(have)) {
      for (const key of Object.keys(want))
        search(want[key], valueAt(have, key), [...inManifest, key], [...inLive, key]);
    } else if (Array.isArray(want)) {
      const indexes = new Map(listAt(have).map((item, index) => [textAt(item, 'name'), `${index}`]));
      for (const [at, item] of want.entries()) {
        const index = indexes.get(textAt(item, 'name') ?? '');
        if (index !== undefined) search(item, valueAt(have, index), [...inManifest, `${at}`], [...inLive, index]);
      }
    }
  };
  search(manifest, live, [], []);
  // An empty label or environment variable is a value, which nobody is meant to fill in.
  const podSpec = podSpecPathOf(manifest);
  return found.filter(({ inLive }) => inLive.at(-2) !== 'labels' && !(podSpec && isWithin(inLive, podSpec)));
}

function isFilled(live: KubeObject, path: Path): boolean {
  const around = holdersOf(live, path);
  const holders = around.filter(({ fieldsV1 }) => holding(fieldsV1, live, path) === 'held');
  // A part of an atomic value cannot be left out of an apply.
  const isInAtomic = holders.length === 0 && around.length > 0;
  if (isInAtomic || holders.some(isOwnEntry)) return false;
  // Scripts fill in certificates and Secrets with kubectl, and a restore may have lost their managers.
  if (CERTIFICATE_FIELD.test(path.at(-1) ?? '') || (kindKeyOf(live) === 'Secret' && path[0] === 'data')) return true;
  return holders.some((entry) => !isHandEdit(entry) && !isByDeployer(entry));
}
