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

/** A span as people say it, in at most two units. */
export function duration(milliseconds: number): string {
  if (milliseconds < 0) return `-${duration(-milliseconds)}`;
  if (milliseconds < 1000) return `${Math.floor(milliseconds)}ms`;
  if (milliseconds < 10_000) return `${Math.floor(milliseconds / 100) / 10}s`;
  const seconds = Math.floor(milliseconds / 1000);
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (minutes === 0) return `${seconds}s`;
  if (hours === 0) return `${minutes}m ${seconds % 60}s`;
  return hours < 24 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}
