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

function withFile(path: string, flags: number | string, use: (fd: number) => void): void {
  const fd = openSync(path, flags);
  try {
    use(fd);
  } finally {
    closeSync(fd);
  }
}

/** Every call that changes the queue on disk. Tests replace these members to inject faults. */
export const disk = {
  /** Fails if the path exists. */
  create(path: string, text: string, mode?: number): void {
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
    withFile(path, "r", fsyncSync);
  },
  rename: (from: string, to: string): void => renameSync(from, to),
  link: (from: string, to: string): void => linkSync(from, to),
  unlink: (path: string): void => unlinkSync(path),
  mkdir: (path: string): void => mkdirSync(path),
  rmdir: (path: string): void => rmdirSync(path),
};
