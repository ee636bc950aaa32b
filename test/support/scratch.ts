import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname } from "node:path";

const chores = [];

export function onCleanUp(chore) {
  chores.push(chore);
}

export async function cleanUp() {
  for (const chore of chores.splice(0).reverse()) await chore();
}

export function scratchFolder(parent = tmpdir()) {
  const folder = realpathSync(mkdtempSync(`${parent}/sf-`));
  onCleanUp(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

export function write(path, text, mode) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode });
  return path;
}

export function age(path, seconds = 3600) {
  const then = new Date(Date.now() - seconds * 1000);
  utimesSync(path, then, then);
  return path;
}

export const read = (path) => readFileSync(path, "utf8");

export function edit(path, from, to) {
  const text = read(path);
  const edited = text.replace(from, to);
  if (edited === text) throw new Error(`${from} changes nothing in ${path}`);
  writeFileSync(path, edited);
  return path;
}

/** For a file that was listed beside a running process, which may have renamed or removed it since. */
export function readIfStillThere(path, encoding = "utf8") {
  try {
    return readFileSync(path, encoding);
  } catch (error) {
    if (error.code !== "ENOENT" && error.code !== "ESRCH") throw error;
  }
}

/** Every file under a folder, with its content, to show that nothing changed. Lock files hold no state. */
export function contentsOf(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map((entry) => `${entry.parentPath}/${entry.name}`).filter((path) => !path.includes("/locks/"));
  const contents = paths.sort().map((path) => [path.slice(folder.length), readIfStillThere(path, "latin1")]);
  return Object.fromEntries(contents.filter(([, text]) => text !== undefined));
}

/** Waits until what a running daemon is still changing has come to this. */
export async function becomes(look, expected) {
  let seen = null;
  await until(() => {
    seen = look();
    return Bun.deepEquals(seen, expected);
  }).catch((error) => {
    throw new Error(`${error.message}\nLast seen: ${JSON.stringify(seen)}`);
  });
}

/** Waits for a condition, and gives its value. */
export async function until(condition, timeoutMs = 40_000) {
  const started = performance.now();
  for (;;) {
    const value = await condition();
    if (value) return value;
    const waited = performance.now() - started;
    if (waited > timeoutMs) throw new Error(`Never came true: ${condition}`);
    // Many conditions start a process, which through a long wait would take a core from the other tests.
    await Bun.sleep(Math.min(Math.max(10, waited / 10), 200));
  }
}
