const INSTANT = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)$/;

export function instant(at: number): string {
  return new Date(at).toISOString();
}

/** Milliseconds since the epoch, or undefined unless `text` is an ISO instant. */
export function parseInstant(text: string | undefined): number | undefined {
  const at = text !== undefined && INSTANT.test(text) ? Date.parse(text) : Number.NaN;
  return Number.isNaN(at) ? undefined : at;
}

/** Now, but never before `earlier`: a clock that was set back must not put a handoff's steps out of order. */
export function instantAfter(earlier: string | undefined, now: number): string {
  return earlier !== undefined && (parseInstant(earlier) ?? 0) >= now ? earlier : instant(now);
}

/** `20260826T224536Z` */
export function secondStamp(at: number): string {
  return instant(at).replace(/[-:]|\.\d+/g, "");
}

/** `20260826T224536178000Z` */
export function microStamp(at: number): string {
  return instant(at).replace(/[-:.]/g, "").replace("Z", "000Z");
}
