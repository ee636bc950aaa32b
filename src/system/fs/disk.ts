import {
  closeSync,
  constants,
  fchmodSync,
  fsyncSync,
  ftruncateSync,
  linkSync,
  mkdirSync,
  openSync,
  renameSync,
  rmdirSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { errorCode, Failure } from "../failure.ts";
import { fullSync } from "./libc.ts";

function withFile(path: string, flags: number | string, use: (fd: number) => void): void {
  const fd = openSync(path, flags);
  try {
    use(fd);
  } finally {
    closeSync(fd);
  }
}

export type Content = string | Uint8Array;

/** Every call that changes the queue on disk. Tests replace these members to inject faults. */
export const disk = {
  /** Fails if the path exists. */
  create(path: string, text: Content, mode?: number): void {
    withFile(path, "wx", (fd) => {
      if (mode !== undefined) fchmodSync(fd, mode);
      writeFileSync(fd, text);
    });
  },
  /** Writes in place, never leaving the file empty. Atomic only for text within one sector. */
  overwrite(path: string, text: string): void {
    withFile(path, constants.O_WRONLY | constants.O_CREAT, (fd) => {
      writeFileSync(fd, text);
      ftruncateSync(fd, Buffer.byteLength(text));
    });
  },
  /** Makes a file's bytes, or a folder's entries, survive a power cut. */
  sync(path: string): void {
    withFile(path, "r", (fd) => fullSync(fd) || fsyncSync(fd));
  },
  rename: (from: string, to: string): void => renameSync(from, to),
  link(from: string, to: string): void {
    try {
      linkSync(from, to);
    } catch (error) {
      const code = errorCode(error) ?? "";
      if (!["EPERM", "ENOTSUP", "EOPNOTSUPP", "ENOSYS"].includes(code)) throw error;
      const message = `Cannot link ${to} (${code}). swarmforge needs a file system with hard links, unlike FAT and some shared folders; move the project to a local disk.`;
      throw new Failure("environment", "no-links", message);
    }
  },
  unlink: (path: string): void => unlinkSync(path),
  mkdir: (path: string): void => mkdirSync(path),
  rmdir: (path: string): void => rmdirSync(path),
};
