// Git's own ways of tidying up take no mail and no state.
import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { exec, git, swarmforge } from "../support/program.ts";
import { contentsOf, edit, scratchFolder, until, write } from "../support/scratch.ts";
import { makeRepository, makeSwarm, Swarm } from "../support/swarm.ts";

/** The coder holds task `held`, has `waiting` in its inbox, and has finished `passed`, which the reviewer now has. */
function busySwarm() {
  const swarm = makeSwarm();
  git(swarm.root, "add", ".");
  git(swarm.root, "commit", "-qm", "Add the conf");
  for (const task of ["passed", "held", "waiting"]) {
    swarm.ok("board", "create", task, "lead");
    swarm.handOff("lead", "coder", task);
  }
  swarm.deliver();
  swarm.okAs("coder", "claim");
  swarm.merge("coder").handOff("coder", "reviewer", "passed");
  swarm.okAs("coder", "complete");
  swarm.deliver();
  return swarm;
}

const stateOf = (swarm) => ["lead", "coder"].map((role) => contentsOf(`${swarm.worktree(role)}/.swarmforge`));

function tidyUp(swarm) {
  const coder = swarm.worktree("coder");
  for (const cwd of [coder, swarm.root, `${coder}/.swarmforge`, swarm.folder("coder", "inbox")]) {
    exec(["git", "stash", "--all"], { cwd });
    exec(["git", "clean", "-fdx"], { cwd });
    exec(["git", "clean", "-fdX"], { cwd });
  }
  exec(["git", "worktree", "remove", "--force", coder], { cwd: swarm.root });
}

test("clean, stash and worktree remove leave every file of the swarm, and still do their own job", () => {
  const swarm = busySwarm();
  const before = stateOf(swarm);
  const litter = ["lead", "coder"].map((role) => write(`${swarm.worktree(role)}/build/litter`, ""));
  tidyUp(swarm);
  expect(stateOf(swarm)).toEqual(before);
  expect([litter.filter(existsSync), swarm.faults()]).toEqual([[], []]);
});

/** As 0.1.0 and upstream's launcher leave a tree. */
function unshield(swarm) {
  for (const role of ["lead", "coder", "reviewer"]) {
    const state = `${swarm.worktree(role)}/.swarmforge`;
    for (const name of [".git", "handoffs/.git", "board/.git", "mailboxes"])
      rmSync(`${state}/${name}`, { recursive: true, force: true });
    exec(["git", "worktree", "unlock", swarm.worktree(role)], { cwd: swarm.root });
  }
}

test.each([
  ["init", (swarm) => swarm.ok("init")],
  ["one delivery pass", (swarm) => swarm.deliver()],
  [
    "a daemon",
    async (swarm) => {
      const daemon = await swarm.daemon();
      await until(
        () =>
          existsSync(swarm.state("mailboxes")) &&
          readdirSync(swarm.state("mailboxes")).filter((name) => !name.endsWith(".tmp")).length === 3,
      );
      daemon.kill("SIGTERM");
      await daemon.done;
    },
  ],
])("an older tree is as safe once %s has run there", async (_, run) => {
  const swarm = busySwarm();
  unshield(swarm);
  expect(swarm.faults()).toEqual([]);
  await run(swarm);
  const before = stateOf(swarm);
  tidyUp(swarm);
  expect(stateOf(swarm)).toEqual(before);
});

test("with config.json tracked, the mail and the board survive, and init brings back the roles", () => {
  const swarm = busySwarm();
  unshield(swarm);
  git(swarm.root, "add", "-f", swarm.configure({}));
  git(swarm.root, "commit", "-qm", "Share the settings");
  swarm.ok("init");
  const view = () => [swarm.cards(), ...["lead", "coder"].map((role) => swarm.files(role, ""))];
  const before = view();
  tidyUp(swarm);
  swarm.ok("init");
  expect([view(), swarm.faults()]).toEqual([before, []]);
});

test.each([
  ["rm -rf", (swarm) => rmSync(`${swarm.worktree("coder")}/.swarmforge`, { recursive: true })],
  ["a doubled force flag", (swarm) => git(swarm.worktree("coder"), "clean", "-ffdx")],
  ["a removed worktree", (swarm) => git(swarm.root, "worktree", "remove", "-f", "-f", swarm.worktree("coder"))],
])("what %s destroys shows at once, and doctor --fix delivers the unfinished tasks again", (_, destroy) => {
  const swarm = busySwarm();
  destroy(swarm);
  expect(swarm.stalls("coder")).toMatchObject([{ code: "mailbox-lost" }]);
  // New mail makes the folders again, which must not hide the loss.
  swarm.note("lead", "coder", "later");
  swarm.deliver();
  swarm.ok("init");
  expect(swarm.stalls("coder").map(({ code }) => code)).toContain("mailbox-lost");
  expect(JSON.stringify(swarm.findings())).not.toMatch(/\brm\b|[Dd]elete /);
  swarm.run("doctor", "--fix");
  swarm.run("doctor", "--fix");
  const work = swarm.okAs("coder", "claim", "--batch", "--json").json.items;
  expect(work.map(({ headers }) => headers.task ?? headers.message)).toEqual(["held", "waiting", "later"]);
  expect(swarm.faults().filter(({ severity }) => severity === "error")).toEqual([]);
});

test("a doubled force flag in the root is an error to doctor, and ends the daemon though the folder is made again", async () => {
  const swarm = busySwarm();
  const daemon = await swarm.daemon();
  daemon.kill("SIGSTOP");
  git(swarm.root, "clean", "-ffdx");
  expect(swarm.faults()).toMatchObject([{ code: "roles-invalid", fix: "swarmforge init" }]);
  swarm.ok("init");
  daemon.kill("SIGCONT");
  await until(() => !daemon.isRunning());
});

test("commits on the detached HEAD of a lost worktree are kept on a branch", () => {
  const swarm = makeSwarm();
  git(swarm.worktree("coder"), "checkout", "-q", "--detach");
  const commit = swarm.commit("coder");
  rmSync(swarm.worktree("coder"), { recursive: true });
  expect(swarm.run("down", "--remove").err).toContain(`unmerged commit: ${commit.slice(0, 7)}`);
  expect(swarm.ok("init").err).toContain(`kept on rescued/${commit}`);
  expect(git(swarm.root, "rev-parse", "--short=10", `rescued/${commit}`)).toBe(commit);
});

test.each([
  [
    "an edit that git assumes away",
    "uncommitted: .worktrees/coder/README.md",
    (here) => git(here, "update-index", "--assume-unchanged", "README.md") || write(`${here}/README.md`, "Precious\n"),
  ],
  [
    "an ignored worktree inside",
    "another worktree: .worktrees/coder/.worktrees/side",
    (here) => git(here, "worktree", "add", "-qb", "side", ".worktrees/side"),
  ],
])("down --remove is refused for %s", (_, line, make) => {
  const swarm = makeSwarm();
  make(swarm.worktree("coder"));
  expect(swarm.run("down", "--remove")).toMatchObject({ code: 2, err: expect.stringContaining(line) });
});

test("a copy of a project gets its own worktree where the original's lies outside it", () => {
  const swarm = makeSwarm();
  const outside = `${scratchFolder()}/coder`;
  git(swarm.root, "worktree", "move", "-f", "-f", swarm.worktree("coder"), outside);
  edit(swarm.state("roles.tsv"), `${swarm.root}/.worktrees/coder`, outside);
  const copy = new Swarm(`${scratchFolder()}/copy`);
  exec(["cp", "-a", swarm.root, copy.root]);
  copy.run("doctor", "--fix");
  copy.ok("init");
  copy.ok("doctor", "--fix");
  expect([copy.worktree("coder"), copy.faults()]).toEqual([`${copy.root}/.worktrees/coder`, []]);
  expect(git(outside, "rev-parse", "--absolute-git-dir")).toStartWith(swarm.root);
});

function expectInitRefused(folder, cause) {
  const before = readdirSync(folder);
  const { code, err } = swarmforge(["init", "lead", "coder"], { cwd: folder });
  expect([code, err, readdirSync(folder)]).toEqual([1, expect.stringMatching(cause), before]);
}

test("init below a repository's top sets up the top, and is refused where a conf would make the subfolder a project", () => {
  const top = makeRepository(`${scratchFolder()}/all`);
  write(`${top}/apps/shop/swarmforge/swarmforge.conf`, "window lead codex master\nwindow coder codex coder\n");
  expectInitRefused(`${top}/apps/shop`, /subfolder of the repository/);
  swarmforge(["init", "lead", "coder"], { cwd: `${top}/apps` });
  expect([existsSync(`${top}/.swarmforge/roles.tsv`), git(top, "status", "--porcelain")]).toEqual([
    true,
    expect.not.stringContaining(".swarmforge"),
  ]);
});

test("init is refused at the top of a bare layout, and in a bare repository", () => {
  const top = scratchFolder();
  git(top, "clone", "-q", "--bare", makeRepository(`${scratchFolder()}/origin`), ".bare");
  write(`${top}/.git`, "gitdir: ./.bare\n");
  for (const folder of [top, `${top}/.bare`]) expectInitRefused(folder, /bare repository/);
});

test("an empty folder named .git is no repository, as git says too", () => {
  const above = scratchFolder();
  for (const folder of [".git", "notes"]) mkdirSync(`${above}/${folder}`);
  expect(new Swarm(`${above}/notes`).ok("init", "lead", "coder", "--json").json.root).toBe(`${above}/notes`);
  expect([readdirSync(above).sort(), readdirSync(`${above}/.git`)]).toEqual([[".git", "notes"], []]);
});

test.each(["goes on", "is killed"])(
  "mail that arrives while init remakes a worktree is served, where init %s",
  async (fate) => {
    const swarm = makeSwarm();
    git(swarm.root, "worktree", "remove", "-f", "-f", swarm.worktree("coder"));
    swarm.note("lead", "coder", "before");
    swarm.deliver();
    const [began, mayEnd] = [`${swarm.root}/../began`, `${swarm.root}/../may-end`];
    const wait = `touch '${began}'; while [ -e '${began}' ] && [ ! -e '${mayEnd}' ]; do sleep 0.05; done; rm -f '${began}'`;
    write(`${swarm.root}/.git/hooks/post-checkout`, `#!/bin/sh\n${wait}\n`, 0o755);
    const init = swarm.start("lead", "init");
    await until(() => existsSync(began));
    swarm.note("lead", "coder", "during");
    swarm.deliver();
    if (fate === "is killed") init.kill("SIGKILL");
    write(mayEnd, "");
    await Promise.all([init.done, until(() => !existsSync(began))]);
    swarm.ok("init");
    const work = swarm.okAs("coder", "claim", "--batch", "--json").json.items;
    expect(work.map(({ headers }) => headers.message)).toEqual(["before", "during"]);
    expect(readdirSync(`${swarm.root}/.worktrees`).sort()).toEqual(["coder", "reviewer"]);
    expect(git(swarm.worktree("coder"), "status", "--porcelain", "--branch")).toBe("## swarmforge-coder");
  },
);

test("mail that a stopped init of 0.1.0 left beside a worktree is served", () => {
  const swarm = makeSwarm();
  swarm.note("lead", "coder", "stranded");
  swarm.deliver();
  const [mail] = swarm.files("coder", "inbox/new");
  const beside = mail.replace("/coder/", "/coder.mailbox/");
  mkdirSync(beside.replace(/[^/]+$/, ""), { recursive: true });
  renameSync(mail, beside);
  expect(swarm.faults().map(({ code }) => code)).toContain("phantom-mailbox");
  swarm.ok("init");
  expect([swarm.okAs("coder", "claim").out, swarm.faults()]).toEqual([expect.stringContaining("stranded"), []]);
});
