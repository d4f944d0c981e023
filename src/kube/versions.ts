/** Whether `version` is later than `than`. Versions that are not numbers count as newer whenever they differ. */
export function isNewer(version: string, than: string | undefined): boolean {
  if (than === undefined || !/^\d+$/.test(version + than)) return version !== than;
  return version.length === than.length ? version > than : version.length > than.length;
}
