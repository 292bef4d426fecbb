/** A plain http or https URL, without a slash at its end. Undefined if it has a login or a query. */
export function parseBaseUrl(text: string): string | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    return undefined;
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}
