import { expect, test } from "bun:test";
import { existsSync, rmSync, symlinkSync } from "node:fs";
import { succeeded, swarmforge } from "../support/program.ts";
import { edit, read, scratchFolder, write } from "../support/scratch.ts";
import { makeRepository, makeSwarm, Swarm } from "../support/swarm.ts";

const confOf = (swarm) => `${swarm.root}/swarmforge/swarmforge.conf`;
const roleLines = (swarm) => read(confOf(swarm)).match(/^window.*/gm);
const newSwarm = () => new Swarm(makeRepository(`${scratchFolder()}/project`));

test("init writes a conf and starter prompts, says to commit them, and they are no finding", () => {
  const swarm = newSwarm();
  expect(swarm.ok("init", "planner", "coder:1", "qa:batch", "--agent", "codex").out).toMatch(
    /Wrote swarmforge\/swarmforge.conf.*commit them/,
  );
  expect(roleLines(swarm)).toEqual([
    "window planner codex master",
    "window coder codex coder",
    "window qa codex qa batch",
  ]);
  expect(read(`${swarm.root}/swarmforge/roles/qa.prompt`)).toStartWith("You are the qa.");
  expect(swarm.run("doctor", "--strict").code).toBe(0);
  write(`${swarm.root}/swarmforge/roles/qa.prompt`, "Mine.");
  expect(swarm.ok("init", "planner", "coder", "qa", "--json").json.written).toEqual([]);
  expect(swarm.run("init", "planner", "coder:0", "qa").err).toContain("1 to 256 workers");
});

test("given other roles, init updates the conf and keeps its comments, arguments and line ends", () => {
  const swarm = newSwarm();
  const conf = [
    "# Ours",
    "window  lead Codex master --model big # slow",
    "",
    "# Checks",
    "window qa claude qa -x 'a b'",
    "# End",
    "",
  ];
  write(confOf(swarm), conf.join("\r\n"));
  swarm.ok("init");
  swarm.ok("init", "lead", "coder", "qa:batch", "--agent", "gemini");
  conf.splice(2, 3, "window coder gemini coder", "", "# Checks", "window qa claude qa batch -x 'a b'");
  expect(read(confOf(swarm))).toBe(conf.join("\r\n"));
  swarm.ok("init", "--agent", "opencode");
  expect(roleLines(swarm)[0]).toBe("window  lead opencode master --model big # slow");
  expect(read(swarm.state("roles.tsv")).match(/\topencode\t/g)).toHaveLength(3);
});

test.each([
  [["copilot", "gemini"], "gemini"],
  [[], "claude"],
])("with %j on PATH the agent is %s", (programs, agent) => {
  const [swarm, bin] = [newSwarm(), scratchFolder()];
  for (const name of programs) write(`${bin}/${name}`, "#!/bin/sh\nexit 1\n", 0o755);
  symlinkSync(Bun.which("git"), `${bin}/git`);
  succeeded(swarmforge(["init", "lead"], { cwd: swarm.root, env: { PATH: bin } }));
  expect(roleLines(swarm)).toEqual([`window lead ${agent} master`]);
});

test("a project that has only a table gets its conf from that", () => {
  const swarm = makeSwarm(["lead", "coder:batch"], { propagation: { coder: "back-one" } });
  rmSync(`${swarm.root}/swarmforge`, { recursive: true });
  const table = read(swarm.state("roles.tsv"));
  swarm.ok("init");
  expect(roleLines(swarm)).toEqual([
    "window lead claude master forward-only",
    "window coder claude coder batch back-one",
  ]);
  expect(read(swarm.state("roles.tsv"))).toBe(table);
});

test("setup runs once in each new worktree, and again only where it failed", () => {
  const swarm = newSwarm();
  const setup =
    '#!/bin/sh\necho "$SWARMFORGE_ROLE" >> .env\n[ $SWARMFORGE_ROLE != qa ] || { echo No disk >&2; exit 1; }\n';
  const path = write(`${swarm.root}/swarmforge/setup`, setup, 0o755);
  expect(swarm.run("init", "lead", "coder", "qa")).toMatchObject({
    code: 1,
    err: expect.stringMatching(/setup failed.*No disk/s),
  });
  edit(path, "!= qa", "!= nobody");
  for (const _ of [1, 2]) swarm.ok("init");
  expect(["coder", "qa"].map((role) => read(`${swarm.worktree(role)}/.env`))).toEqual(["coder\n", "qa\nqa\n"]);
  expect(existsSync(`${swarm.root}/.env`)).toBe(false);
});
