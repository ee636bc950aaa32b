// node:fs has neither locks nor macOS's full sync, so Bun and Deno each call the C
// library their own way.

type Pointer = unknown;

interface Runtime {
  dlopen(path: string, symbols: object): { symbols: Record<string, (...args: number[]) => unknown> };
  readInt(pointer: Pointer): number;
}

interface Deno {
  dlopen: Runtime["dlopen"];
  UnsafePointerView: new (pointer: Pointer) => { getInt32(): number };
}

function runtime(): Runtime {
  const { Deno } = globalThis as { Deno?: Deno };
  if (Deno) return { dlopen: Deno.dlopen, readInt: (pointer) => new Deno.UnsafePointerView(pointer).getInt32() };
  const { dlopen, read } = require("bun:ffi");
  return { dlopen, readInt: (pointer) => read.i32(pointer) };
}

const isMac = process.platform === "darwin";
const ERRNO = isMac ? "__error" : "__errno_location";
const ERRORS: Record<number, string> = {
  4: "EINTR",
  9: "EBADF",
  13: "EACCES",
  ...(isMac
    ? { 35: "EAGAIN", 45: "ENOTSUP", 77: "ENOLCK" }
    : { 11: "EAGAIN", 37: "ENOLCK", 38: "ENOSYS", 95: "ENOTSUP" }),
};

const signature = (result: string, ...types: string[]): object => ({
  args: types,
  returns: result,
  parameters: types,
  result,
});

let library: { symbols: ReturnType<Runtime["dlopen"]>["symbols"]; errno(): number } | undefined;

function load(): NonNullable<typeof library> {
  const { dlopen, readInt } = runtime();
  // musl answers to glibc's name too.
  const { symbols } = dlopen(isMac ? "/usr/lib/libSystem.B.dylib" : "libc.so.6", {
    flock: signature("i32", "i32", "i32"),
    lockf: signature("i32", "i32", "i32", "i64"),
    [ERRNO]: signature("pointer"),
    // Apple's processors pass a variadic argument unlike a fixed one, so only a command without one can be called.
    ...(isMac ? { fcntl: signature("i32", "i32", "i32") } : {}),
  });
  const place = symbols[ERRNO]?.();
  return { symbols, errno: () => readInt(place) };
}

/** Gives the name of its error, if it has one. */
function call(name: string, ...args: number[]): string | undefined {
  library ??= load();
  if (library.symbols[name]?.(...args) === 0) return undefined;
  const errno = library.errno();
  return ERRORS[errno] ?? `error ${errno}`;
}

export const flock = (fd: number, operation: number): string | undefined => call("flock", fd, operation);
export const lockf = (fd: number, command: number): string | undefined => call("lockf", fd, command, 0);

const F_FULLFSYNC = 51;

/** On macOS, `fsync` leaves the bytes in the drive's cache. False elsewhere, and where the file system refuses. */
export const fullSync = (fd: number): boolean => isMac && call("fcntl", fd, F_FULLFSYNC) === undefined;
