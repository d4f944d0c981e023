import { referencesAt, type Reference } from '../references.ts';
import type { AppSpecInput } from './app.ts';

type Spec = Partial<Pick<AppSpecInput, 'fetch' | 'template' | 'valuesFrom'>>;

const SOURCE_LOGIN = /^spec\.fetch\[\d+\]\.(?!inline\.)/;
const CHART_LOGIN = /\.(helmTemplate|kustomize)\.repositories\[/;
export const GENERATOR_LOGIN = /\.valuesFrom\[\d+\]\.\w+\.secretRef$/;

/** The Secrets and ConfigMaps whose versions identify a render. */
export function renderReferencesOf(spec: Spec): Reference[] {
  return referencesWhere(spec, (field) => !matches(field, SOURCE_LOGIN, GENERATOR_LOGIN));
}

/** Those whose text can reach what is rendered. All the text of such a Secret is secret. */
export function inputReferencesOf(spec: Spec): Reference[] {
  return referencesWhere(spec, (field) => !isLogin(field));
}

/** Those that only sign in to a host. A user name in them is no secret. */
export function loginReferencesOf(spec: Spec): Reference[] {
  return referencesWhere(spec, isLogin);
}

function isLogin(field: string): boolean {
  return matches(field, SOURCE_LOGIN, CHART_LOGIN, GENERATOR_LOGIN);
}

function matches(field: string, ...patterns: RegExp[]): boolean {
  return patterns.some((pattern) => pattern.test(field));
}

function referencesWhere({ fetch, template, valuesFrom }: Spec, accepts: (field: string) => boolean): Reference[] {
  return referencesAt({ fetch, template, valuesFrom }, 'spec').filter(({ where }) => accepts(where));
}
