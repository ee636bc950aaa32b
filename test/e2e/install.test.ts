import { expect, test } from "bun:test";
import { copyFileSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { BINARY, exec, PROGRAM, succeeded, UNDER_DENO } from "../support/program.ts";
import { contentsOf, read, scratchFolder, write } from "../support/scratch.ts";
import { makeSwarm } from "../support/swarm.ts";
import { launchFolders, upstreamProject } from "../support/upstream.ts";

const CONF = "window lead codex master\nwindow coder codex coder\n";
const scriptsOf = (folder) => contentsOf(`${folder}/swarmforge/scripts`);

test.each([
  ["july", "basic"],
  ["september", "managed"],
])("install replaces only the %s scripts that exist, and uninstall puts every byte back", (generation, profile) => {
  const swarm = upstreamProject(generation, CONF);
  launchFolders(swarm);
  const [originals, everything] = [scriptsOf(swarm.root), contentsOf(swarm.root)];
  expect(swarm.ok("install", "--dry-run").out).toContain("Would replace in .worktrees/coder/swarmforge/scripts");
  expect(contentsOf(swarm.root)).toEqual(everything);

  expect(swarm.ok("install").out).toEndWith(`Profile: ${profile}.\nUpstream's daemon is not running.\n`);
  const installed = scriptsOf(swarm.root);
  expect(Object.keys(installed).filter((name) => !(name in originals))).toEqual(["/merge_and_process"]);
  for (const name of ["/handoff_lib.bb", "/stop_handoff_daemon.bb", "/swarm_handoff.bb"])
    expect(installed[name]).toBe(originals[name]);
  expect(JSON.parse(read(swarm.state("config.json")))).toEqual({ profile });
  expect(
    exec([`${swarm.worktree("coder")}/swarmforge/scripts/ready_for_next.sh`], { cwd: swarm.worktree("coder") }).out,
  ).toBe("NO_TASK\n");
  expect(swarm.ok("install").out).toStartWith("No script needs changing.");

  swarm.ok("uninstall");
  expect(contentsOf(swarm.root)).toEqual(everything);
});

test("shims that the launcher copied are uninstalled too, and an updated original wins", () => {
  const swarm = upstreamProject("september", CONF);
  swarm.ok("install");
  write(`${swarm.root}/swarmforge/scripts/pack_board.sh`, "newer");
  swarm.ok("install");
  launchFolders(swarm);
  swarm.ok("uninstall");
  expect(scriptsOf(swarm.worktree("coder"))).toEqual(scriptsOf(swarm.root));
  expect(scriptsOf(swarm.root)["/pack_board.sh"]).toBe("newer");
  expect(Object.values(contentsOf(swarm.state("installed")))).toEqual([
    expect.stringContaining("upstream's pack_board.sh"),
  ]);
});

test("install and shims refuse what would do harm or nothing", () => {
  expect(makeSwarm().run("install")).toMatchObject({ code: 1, err: expect.stringContaining("nothing to replace") });
  const swarm = upstreamProject("july", CONF);
  const before = scriptsOf(swarm.root);
  expect(swarm.run("shims", "swarmforge/scripts")).toMatchObject({
    code: 2,
    err: expect.stringContaining("swarmforge install"),
  });
  expect(scriptsOf(swarm.root)).toEqual(before);
});

/** The program, at a path that needs every kind of quoting. */
function awkwardProgram() {
  if (UNDER_DENO) return PROGRAM;
  const folder = `${scratchFolder()}/it's a "$dir" \\`;
  mkdirSync(folder);
  copyFileSync(BINARY, `${folder}/swarmforge`);
  return [`${folder}/swarmforge`];
}

test("shims pass on arguments, streams and exit codes, from any path, and doctor knows when they point nowhere", () => {
  const swarm = makeSwarm();
  const [program, bin] = [awkwardProgram(), swarm.state("bin")];
  for (const _ of [1, 2]) succeeded(exec([...program, "shims", bin, "--profile", "managed"]));
  expect(readdirSync(bin)).toHaveLength(12);
  const shim = (name, args, input) => exec([`${bin}/${name}`, ...args], { cwd: swarm.worktree("coder"), input });
  expect(shim("swarm_handoff.sh", ["-"], "type: note\nto: lead\nmessage: it's $HOME\n").out).toStartWith(
    `HANDOFF QUEUED: ${swarm.state("handoffs/outbox")}`,
  );
  expect(shim("swarm_handoff.sh", ["--to", "no body", "--message", "x"]).code).toBe(2);
  expect(shim("done_with_current_batch.sh", []).err).toStartWith("NO_CURRENT_BATCH");
  for (const env of [{ BUN_BE_BUN: "1" }, { BUN_OPTIONS: "--preload ./missing.js" }])
    expect(exec([`${bin}/ready_for_next.sh`], { cwd: swarm.worktree("coder"), env }).out).toBe("NO_TASK\n");
  if (UNDER_DENO) return;
  rmSync(program[0]);
  expect(swarm.findings().filter(({ code }) => code === "shim-broken")).toEqual([
    expect.objectContaining({ severity: "error", message: expect.stringContaining("12 shims") }),
  ]);
});

const SHELL_TRIALS = {
  bash: {
    aliases: 'shopt -s expand_aliases\nsource "$SCRIPT"\nready_for_next.sh --role coder',
    completions:
      'source "$SCRIPT"; COMP_WORDS=(swarmforge claim --w); COMP_CWORD=2; _swarmforge swarmforge --w; echo $COMPREPLY',
  },
  zsh: {
    aliases: 'source "$SCRIPT"; eval "ready_for_next.sh --role coder"',
    completions:
      'compdef() { :; }; compadd() { print -l -- "$@"; }; source "$SCRIPT"; words=(swarmforge claim --w); CURRENT=3; _swarmforge | grep -e --w',
  },
  fish: {
    aliases: "source $SCRIPT; ready_for_next.sh --role coder",
    completions: "source $SCRIPT; complete -C 'swarmforge claim --w' | cut -f1",
  },
};

for (const [shell, trials] of Object.entries(SHELL_TRIALS)) {
  test.skipIf(!Bun.which(shell))(`aliases and completions work in ${shell}`, () => {
    const swarm = makeSwarm();
    const program = awkwardProgram();
    const outputs = Object.entries(trials).map(([command, trial]) => {
      const SCRIPT = write(`${swarm.root}/${command}`, succeeded(exec([...program, command, shell])).out);
      return exec([shell, "-c", trial], { cwd: swarm.root, env: { SCRIPT, HOME: scratchFolder() } }).out;
    });
    expect(outputs).toEqual(["NO_TASK\n", "--wait\n"]);
  });
}
