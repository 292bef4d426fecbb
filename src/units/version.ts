const VERSION = /^v?(\d{1,4})\.(\d{1,4})\.(\d{1,4})(-[0-9a-z][0-9a-z.-]{0,30})?(\+[\w.-]{1,40})?$/i;

/** The one spelling of a version: `v1.34.3` or `v1.14.0-rc.1`, without build metadata. */
export function parseVersion(text: string): string | undefined {
  const match = VERSION.exec(text.trim());
  if (!match) return undefined;
  const [, major, minor, patch, preRelease = ""] = match;
  return `v${major}.${minor}.${patch}${preRelease.toLowerCase()}`;
}

/** How many minor releases `version` is ahead of `other`. Undefined if either is no version. */
export function minorsAhead(version: string, other: string): number | undefined {
  const [ours, theirs] = [VERSION.exec(version), VERSION.exec(other)];
  if (!ours || !theirs) return undefined;
  return (Number(ours[1]) - Number(theirs[1])) * 1000 + Number(ours[2]) - Number(theirs[2]);
}
