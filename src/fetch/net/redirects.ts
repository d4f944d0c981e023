import { problem } from '../problem.ts';

/** Resolves and checks the target of a redirect, or of a link in a response. */
export function redirectTarget(from: URL, location: string): URL {
  const to = URL.canParse(location, from.href) ? new URL(location, from) : undefined;
  const hint = "Use the source's final URL.";
  if (to?.protocol !== 'https:' && to?.protocol !== 'http:') {
    throw problem('RedirectRefused', `${from.host} redirects to something that is no HTTP URL`, hint);
  }
  if (from.protocol === 'https:' && to.protocol === 'http:') {
    throw problem('RedirectRefused', `${from.host} redirects from https to http`, hint);
  }
  return to;
}

/** Credentials go to the origin that they were given for, and to its upgrade from http to https. */
export function mayCarryCredentials(givenFor: URL, to: URL): boolean {
  return (
    to.origin === givenFor.origin || (to.protocol === 'https:' && givenFor.port === '' && to.host === givenFor.host)
  );
}
