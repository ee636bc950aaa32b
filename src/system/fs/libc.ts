// The one runtime-specific file: node:fs has no locks, so Bun and Deno each call the C library their own way.

interface Libc {
  flock(fd: number, operation: number): number;
  lockf(fd: number, command: number, length: number): number;
}
type Dlopen = (path: string, symbols: object) => { symbols: Libc };

const signature = (...types: string[]): object => ({ args: types, returns: "i32", parameters: types, result: "i32" });

const deno = (globalThis as { Deno?: { dlopen: Dlopen } }).Deno;
let library: { symbols: Libc } | undefined;

export function libc(): Libc {
  const dlopen: Dlopen = deno ? deno.dlopen : require("bun:ffi").dlopen;
  // musl answers to glibc's name too.
  library ??= dlopen(process.platform === "darwin" ? "/usr/lib/libSystem.B.dylib" : "libc.so.6", {
    flock: signature("i32", "i32"),
    lockf: signature("i32", "i32", "i64"),
  });
  return library.symbols;
}
