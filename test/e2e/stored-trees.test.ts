// What a released binary stored must open whole. The trees come from test/fixtures/make-stored-tree.
import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { CHECKOUT, exec, git, succeeded } from "../support/program.ts";
import { age, contentsOf, edit, read, scratchFolder, write } from "../support/scratch.ts";
import { headersOf, Swarm } from "../support/swarm.ts";

const ROLES = ["specifier", "coder", "tester"];

function storedSwarm(profile) {
  const swarm = new Swarm(scratchFolder());
  succeeded(exec(["tar", "xzf", `${CHECKOUT}/test/fixtures/format-1-${profile}.tar.gz`], { cwd: swarm.root }));
  age(edit(swarm.state("roles.tsv"), /\/srv\/demo/g, swarm.root));
  git(swarm.root, "worktree", "repair", ...ROLES.slice(1).map((role) => swarm.worktree(role)));
  return swarm;
}

const subjectsIn = (swarm, role, folder) =>
  swarm
    .files(role, folder)
    .map(headersOf)
    .map(({ message, task }) => message ?? task)
    .sort();

const journalEntry = (swarm) => swarm.state(`journal/${readdirSync(swarm.state("journal"))[0]}`);

test.each(["basic", "managed"])("a %s tree of format 1 opens, and all its work can be finished", (profile) => {
  const swarm = storedSwarm(profile);
  expect(swarm.ok("status", "--json").json).toMatchObject({
    profile: { name: profile },
    outbox: 1,
    roles: [
      { role: "specifier", new: 0, in_process: 0 },
      { role: "coder", new: 0, in_process: 1 },
      { role: "tester", new: 1, in_process: 2 },
    ],
    held: [{ subject: "held" }],
    failed: [{ subject: "failed", reason: "unknown recipient nobody" }],
  });
  expect(swarm.faults().map(({ code }) => code)).toEqual(["delivery-failed", "change-unfinished"]);
  const stateOf = (query) => swarm.ok("trace", query, "--json").json.handoffs.map(({ state }) => state);
  expect(stateOf("rejected")).toEqual(["completed", "rejected"]);
  expect(stateOf(swarm.names("tester", "inbox/withdrawn")[0])).toContain("withdrawn");

  swarm.merge("coder");
  // In managed, the stored audit record lets this first call through.
  expect(swarm.okAs("coder", "submit", "--to", "tester", "--task", "approved").out).toStartWith("HANDOFF QUEUED");
  edit(swarm.files("specifier", "failed")[0], "to: nobody", "to: tester");
  swarm.ok("retry", "--all");
  swarm.ok("approve", "held");
  swarm.deliver();
  for (const role of ROLES) while (swarm.okAs(role, "claim").out !== "NO_TASK\n") swarm.okAs(role, "complete");

  expect(ROLES.map((role) => subjectsIn(swarm, role, "inbox/completed"))).toEqual([
    ["approved", "held", "rejected", "unfinished"],
    ["approved", "held", "queued"],
    ["approved", "batch-a", "batch-b", "failed", "waiting"],
  ]);
  expect(swarm.cards()).toEqual({ approved: "tester", rejected: "specifier", held: "coder", unfinished: "specifier" });
  expect(readdirSync(swarm.state("journal"))).toEqual([]);
  expect(swarm.findings().filter(({ severity }) => severity === "error")).toEqual([]);
});

test.each([
  ["a later format", (entry) => ({ ...entry, format: 2 }), "format 2"],
  ["an unknown step", (entry) => ({ ...entry, steps: [...entry.steps, { do: "shred", path: "x" }] }), "'shred'"],
  ["a step without its path", (entry) => ({ ...entry, steps: [...entry.steps, { do: "remove" }] }), "'remove'"],
  ["no steps", ({ format, root }) => ({ format, root }), "no list of steps"],
])("no step is taken of a journal entry with %s", (_, change, cause) => {
  const swarm = storedSwarm("basic");
  const path = journalEntry(swarm);
  write(path, JSON.stringify(change(JSON.parse(read(path)))));
  const before = contentsOf(swarm.root);
  const { repairs } = swarm.run("doctor", "--fix", "--json").json;
  expect(repairs).toEqual([expect.objectContaining({ done: false, error: expect.stringContaining(cause) })]);
  expect(contentsOf(swarm.root)).toEqual(before);
});
