// The npm build of @std/path ships no types.
declare module "@std/path" {
  export function basename(path: string, suffix?: string): string;
  export function dirname(path: string): string;
  export function isAbsolute(path: string): boolean;
  /** Both paths must be absolute: for any other, @std/path asks the `Deno` global for the working folder. */
  export function relative(from: string, to: string): string;
  /** The first path must be absolute, for the same reason. */
  export function resolve(base: string, ...paths: string[]): string;
}
