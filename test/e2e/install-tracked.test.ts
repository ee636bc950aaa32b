// `install` where git tracks upstream's scripts, in projects that it must refuse, and in a forge.
import { expect, test } from "bun:test";
import { cpSync, existsSync } from "node:fs";
import { git, launch, PROGRAM } from "../support/program.ts";
import { contentsOf, scratchFolder, write } from "../support/scratch.ts";
import { handWritten, makeRepository, makeSwarm, Swarm } from "../support/swarm.ts";
import { addUpstreamScripts, launchFolders, upstreamProject } from "../support/upstream.ts";

const CONF = "window lead codex master\nwindow coder codex coder\nwindow reviewer codex reviewer\n";
const scriptsOf = (swarm) => contentsOf(`${swarm.root}/swarmforge/scripts`);

function trackedProject(generation) {
  const swarm = upstreamProject(generation, CONF);
  write(`${swarm.root}/.gitignore`, "tmp/\n");
  git(swarm.root, "add", "-A");
  git(swarm.root, "commit", "-qm", "Track the scripts");
  return swarm;
}

test.each([
  ["july", "before"],
  ["september", "before"],
  ["september", "after"],
])(
  "with %s's scripts tracked and install %s the launch, mail flows and no shim is committed",
  async (generation, when) => {
    const swarm = trackedProject(generation);
    const tracked = () => git(swarm.root, "ls-tree", "-r", "swarmforge-reviewer", "swarmforge/scripts");
    if (when === "before") swarm.ok("install");
    launchFolders(swarm);
    if (when === "after") swarm.ok("install");
    swarm.deliver();
    const before = tracked();
    for (const [role, next] of [
      ["lead", "coder"],
      ["coder", "reviewer"],
    ]) {
      write(`${swarm.worktree(role)}/${role}.txt`, "work\n");
      git(swarm.worktree(role), "add", "-A");
      git(swarm.worktree(role), "commit", "-qm", "Work");
      swarm.send(role, next, "t");
      swarm.deliver();
      swarm.okAs(next, "claim");
      swarm.merge(next);
    }
    expect([tracked(), existsSync(`${swarm.worktree("reviewer")}/lead.txt`)]).toEqual([before, true]);

    const shims = scriptsOf(swarm);
    git(swarm.root, "reset", "-q", "--hard", "HEAD~");
    expect(scriptsOf(swarm)).toEqual(shims);
    swarm.ok("uninstall");
    expect([git(swarm.root, "status", "--porcelain", "swarmforge/scripts"), git(swarm.root, "ls-files", "-v")]).toEqual(
      ["", expect.not.stringMatching(/^S/m)],
    );
  },
);

test("a script that is back in place of its shim is a finding, which install clears", () => {
  const swarm = trackedProject("september");
  launchFolders(swarm);
  swarm.ok("install");
  addUpstreamScripts(swarm.worktree("coder"), "september");
  expect(swarm.faults()).toMatchObject([
    { code: "shim-lost", severity: "error", path: ".worktrees/coder/swarmforge/scripts" },
  ]);
  swarm.ok("install");
  expect(swarm.faults()).toEqual([]);
});

test.each([
  ["its scripts", (swarm) => write(`${swarm.root}/swarmforge/scripts/card_type.bb`, "")],
  ["its conf", (swarm) => write(`${swarm.root}/swarmforge/swarmforge.conf`, `${CONF}card feature lead coder\n`)],
])("install is refused at once in a project that %s show to be routed", (_, route) => {
  const swarm = upstreamProject("september", CONF);
  route(swarm);
  const before = contentsOf(swarm.root);
  expect(swarm.run("install")).toMatchObject({ code: 1, err: expect.stringContaining("routed") });
  expect(contentsOf(swarm.root)).toEqual(before);
});

test.each(["routes.tsv", "roles.tsv", "config.json"])("uninstall works whatever has become of %s", (name) => {
  const swarm = upstreamProject("september", CONF);
  const originals = scriptsOf(swarm);
  swarm.ok("install");
  write(swarm.state(name), "nonsense\n");
  swarm.ok("uninstall");
  expect(scriptsOf(swarm)).toEqual(originals);
});

test("install and uninstall side by side lose no original", async () => {
  const swarm = upstreamProject("september", CONF);
  const originals = scriptsOf(swarm);
  const repeat = async (command) => {
    for (let round = 0; round < 8; round++)
      expect((await launch([...PROGRAM, command], { cwd: swarm.root }).done).code).toBe(0);
  };
  await Promise.all(["install", "uninstall", "install", "uninstall"].map(repeat));
  swarm.ok("uninstall");
  expect(scriptsOf(swarm)).toEqual(originals);
});

function forgeHost(conf) {
  const host = new Swarm(scratchFolder());
  addUpstreamScripts(host.root, "september");
  write(`${host.root}/swarmforge/swarmforge.conf`, conf);
  for (const folder of ["packs", "projects"]) write(`${host.root}/${folder}/.keep`, "");
  return host;
}

test("uninstall in a forge's project names the forge", () => {
  const host = forgeHost("Lieutenant claude\n");
  host.ok("install");
  const project = new Swarm(makeRepository(`${host.root}/projects/shop`));
  cpSync(`${host.root}/swarmforge`, `${project.root}/swarmforge`, { recursive: true });
  expect(project.run("uninstall").err).toContain(`forge at ${host.root}. Run swarmforge uninstall there`);
});

test.each(["Lieutenant claude\n", "# The lieutenant's agent goes here.\n"])(
  "doctor is clean on a forge's host whose conf is %j",
  (conf) => {
    expect(forgeHost(conf).run("doctor", "--strict", "--json").json.findings).toEqual([]);
  },
);

test("doctor --strict is clean on a conf that names opencode and gemini", () => {
  const swarm = upstreamProject("july", "window lead opencode master\nwindow coder gemini coder\n");
  expect(swarm.run("doctor", "--strict", "--json").json.findings).toEqual([]);
});

test("GitHub shows ten errors of a step, so the tenth counts the rest", () => {
  const swarm = makeSwarm();
  for (let index = 0; index < 14; index++)
    handWritten(swarm.folder("lead", `failed/${index}.handoff`), { to: "nobody" });
  for (const folder of ["new", "completed"])
    for (let index = 0; index < 6; index++)
      write(swarm.folder("coder", `inbox/${folder}/${index}.handoff`), folder === "new" ? "" : "to: coder\n\n");
  const total = swarm.findings().filter(({ severity }) => severity === "error").length;
  const errors = swarm
    .run("doctor", "--format", "github")
    .out.split("\n")
    .filter((line) => line.startsWith("::error"));
  expect([errors.length, errors.at(-1)]).toEqual([10, expect.stringContaining(`${total - 10} more`)]);
});
