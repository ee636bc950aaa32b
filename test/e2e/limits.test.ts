import { expect, test } from "bun:test";
import { readdirSync, statSync, truncateSync, utimesSync } from "node:fs";
import { addHistory } from "../support/history.ts";
import { exec, PROGRAM, UNDER_DENO } from "../support/program.ts";
import { age, cleanUp, scratchFolder, write } from "../support/scratch.ts";
import { makeSwarm } from "../support/swarm.ts";

/** Listing a folder shows in its access time, where the file system keeps one. */
function wereListed(folders, action) {
  for (const folder of folders) utimesSync(folder, new Date(0), new Date());
  action();
  return folders.filter((folder) => statSync(folder).atimeMs > 0);
}

const probe = scratchFolder();
const SEES_LISTINGS = wereListed([probe], () => readdirSync(probe)).length > 0;
await cleanUp();

test.skipIf(!SEES_LISTINGS).each(["basic", "managed"])(
  "the ordinary path never lists finished mail (%s)",
  (profile) => {
    const swarm = makeSwarm(["lead", "coder:batch", "reviewer"], { profile });
    addHistory(swarm, { from: "lead", to: "coder", count: 20, batchSize: 2 });
    // A role's first submit finds no counter, and must make sure that none was lost.
    for (const role of ["coder", "reviewer"]) write(swarm.folder(role, "sequence"), "000000\n");
    const history = ["lead", "coder", "reviewer"].flatMap((role) => [
      swarm.folder(role, "sent"),
      swarm.folder(role, "inbox/completed"),
    ]);
    const ordinaryPath = () => {
      swarm.ok("task", "login");
      swarm.deliver();
      for (const [role, next] of [
        ["lead", "coder"],
        ["coder", "reviewer"],
        ["reviewer", "lead"],
      ]) {
        swarm.okAs(role, "claim");
        swarm.note(role, role, "behind it", "99");
        swarm.deliver();
        swarm.ok("status");
        swarm.merge(role).handOff(role, next, "login");
        swarm.deliver();
        swarm.as(role, "complete");
        swarm.ok("status");
      }
    };
    expect(wereListed(history, ordinaryPath)).toEqual([]);
    expect(wereListed(history, () => swarm.run("doctor"))).toEqual(history);
  },
);

/** Deno and the bytecode builds reserve gigabytes for their JIT, which a cap would count. */
const CAPS_MEMORY = !UNDER_DENO && process.platform === "linux" && process.arch === "x64";

/** With at most 20 s of CPU, and 1 GB of data. */
const capped = (swarm, ...args) =>
  exec(["sh", "-c", `${CAPS_MEMORY ? "ulimit -d 1000000;" : ""} ulimit -t 20; exec "$@"`, "sh", ...PROGRAM, ...args], {
    cwd: swarm.root,
  });
const sparse = (path) => truncateSync(write(path, ""), 2 ** 36) ?? age(path);
const MIB = 2 ** 20;

test("under a cap on memory and time, input at a limit works, and input past it is refused", () => {
  const swarm = makeSwarm(["lead", "coder"]);
  const note = "type: note\nto: coder\nmessage: hi\n";
  const submit = (text) => capped(swarm, "submit", write(`${swarm.root}/draft`, text));
  expect(submit(note.padEnd(MIB, "\n")).code).toBe(0);
  for (const text of [
    note.padEnd(MIB + 1, "\n"),
    "a: b\n".repeat(MIB / 5),
    `to: ${"x,".repeat(MIB / 2 - 9)}`,
    `to: ${"x".repeat(MIB - 9)}`,
  ]) {
    const { code, err } = submit(text);
    expect([code, err.length < 10_000]).toEqual([2, true]);
  }

  const outbox = swarm.folder("lead", "outbox");
  for (const [name, size] of [
    ["10_at", 8 * MIB],
    ["11_past", 8 * MIB + 1],
  ])
    age(write(`${outbox}/${name}.handoff`, "to: coder\n\n".padEnd(size, "x")));
  age(write(`${outbox}/12_headers.handoff`, `a: b\n\n${"to: coder\n".repeat(MIB / 2)}`));
  sparse(`${outbox}/13_huge.handoff`);
  expect(capped(swarm, "daemon", "--once").code).toBe(0);
  expect(swarm.names("lead", "failed")).toEqual(["11_past.handoff", "12_headers.handoff", "13_huge.handoff"]);
  expect(capped(swarm, "claim", "--role", "coder").out.length).toBeGreaterThan(8 * MIB - 20);
  expect(capped(swarm, "doctor").code).toBe(1);

  const roles = (count) =>
    write(swarm.state("roles.tsv"), Array.from({ length: count }, (_, n) => `r${n}\tnone\t.\n`).join(""));
  for (const [count, code] of [
    [256, 0],
    [257, 1],
    [400_000, 1],
  ])
    expect([roles(count), capped(swarm, "status").code][1]).toBe(code);
  roles(1);
  for (const name of ["board/tasks.tsv", "config.json"]) {
    sparse(swarm.state(name));
    expect(capped(swarm, "board").err).toContain(`${name} is larger than the limit`);
  }
});
