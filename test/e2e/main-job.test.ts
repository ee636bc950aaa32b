import { expect, test } from "bun:test";
import { copyFileSync, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { basename } from "node:path";
import { BINARY, exec, git, succeeded, UNDER_DENO } from "../support/program.ts";
import { onCleanUp, read, scratchFolder, until, write } from "../support/scratch.ts";
import { headersOf, julySwarm, makeRepository, makeSwarm } from "../support/swarm.ts";
import { NO_TMUX, Tmux } from "../support/tmux.ts";

test("a commit travels through three roles, in upstream's tokens and formats", async () => {
  const swarm = makeSwarm();
  await swarm.daemon();
  const commit = swarm.commit("lead", "spec.md");
  const submitted = swarm.draft("lead", `type: git_handoff\nto: coder\npriority: 50\ntask: login\ncommit: ${commit}\n`);
  expect(submitted.out).toMatch(/^HANDOFF QUEUED: \/.*\/outbox\/50_\d{8}T\d{6}Z_000001_from_lead_to_coder\.handoff\n$/);
  expect(submitted.err).toBe("");
  expect(existsSync(`${swarm.root}/tmp/draft.txt`)).toBe(false);

  const claimed = swarm.okAs("coder", "claim", "--wait");
  const [path] = swarm.files("coder", "inbox/in_process");
  expect(claimed.out).toBe(
    `TASK: ${path}\nFROM: lead\nTYPE: git_handoff\nPRIORITY: 50\nTASK_NAME: login\nFIRST: swarmforge merge lead ${commit}\n` +
      "THEN: swarmforge submit --to reviewer --task login\nTHEN: swarmforge complete\nPAYLOAD:\n" +
      `Re-read your role and constitution.\n\nmerge_and_process lead ${commit}\n`,
  );
  const inbound = headersOf(path);
  expect(Object.keys(inbound).join(" ")).toBe(
    "id from to recipient priority type role task commit created_at enqueued_at dequeued_at",
  );
  expect(swarm.okAs("coder", "merge", "lead", commit).out).toBe(`MERGED: lead ${commit}\n`);
  const result = swarm.commit("coder", "login.ts");
  swarm.send("coder", "reviewer", "login");
  expect(swarm.okAs("coder", "complete").out).toBe(
    `COMPLETED: ${swarm.folder("coder", "inbox/completed")}/${basename(path)}\nNO_TASK\n`,
  );

  const [item] = swarm.okAs("reviewer", "claim", "--wait", "--json").json.items;
  expect(item.headers).toMatchObject({ commit: result, follows: inbound.id });
  swarm.okAs("reviewer", "merge", "coder", result);
  expect(git(swarm.worktree("reviewer"), "ls-files").split("\n")).toEqual(["README.md", "login.ts", "spec.md"]);
  swarm.okAs("reviewer", "complete");
  expect(swarm.findings()).toEqual([]);
});

test.skipIf(NO_TMUX)("a delivery wakes the recipient's agent, with a return that it takes as one", async () => {
  const swarm = makeSwarm();
  const coder = await new Tmux(swarm).prompt("swarmforge-coder");
  await swarm.daemon();
  swarm.note("lead", "coder");
  await until(() => coder.submitted().length > 0);
  expect(coder.submitted()).toEqual(["You have new handoff mail. If idle, run swarmforge claim."]);
  expect(coder.typed()).toEndWith("claim.\r");
});

test("work continues on the tree that upstream's July scripts left", () => {
  const swarm = julySwarm();
  const [task] = swarm.files("coder", "inbox/in_process");
  const before = read(task);
  swarm.deliver();
  expect(swarm.files("coder", "outbox")).toEqual([]);
  expect(swarm.names("refactorer", "inbox/new")).toContain(
    "50_20270102T071712Z_000006_from_coder_to_refactorer.handoff",
  );

  expect(swarm.okAs("coder", "claim").out).toContain("TASK_NAME: themes");
  expect(read(task)).toBe(before);
  expect(swarm.okAs("coder", "complete").out).toMatch(
    /^COMPLETED: .*_000006_from_specifier_to_coder.handoff\nTASK: .*TASK_NAME: hotfix/s,
  );
  expect(swarm.okAs("architect", "claim").out).toMatch(
    /^BATCH: .*\nCOUNT: 2\nTASK_NAME: billing\nPRIORITY: 50\n(FIRST: .*\n){2}(THEN: .*\n){2}\nBATCH_ITEM: 1\nTASK: /,
  );
  expect(swarm.okAs("architect", "complete").out).toMatch(
    /^(COMPLETED: .*\n){2}COMPLETED_BATCH: .*batch_20270102T071706Z_000001\nBATCH: /,
  );
  expect(basename(swarm.note("coder", "architect"))).toContain("_000007_from_coder");
  expect(swarm.faults().map(({ code }) => code)).toEqual(["delivery-failed", "tmux-missing"]);
});

test.skipIf(UNDER_DENO)("the binary alone does the job, with only git on PATH and no HOME", () => {
  const folder = scratchFolder();
  mkdirSync(`${folder}/bin`);
  copyFileSync(BINARY, `${folder}/swarmforge`);
  symlinkSync(Bun.which("git"), `${folder}/bin/git`);
  const root = makeRepository(`${folder}/project`);
  // The binary must not obey an agent's folder.
  write(`${root}/bunfig.toml`, 'preload = ["./missing.ts"]\n');
  write(`${root}/.env`, "SWARMFORGE_ROLE=nobody\n");
  const bare = (...args) =>
    exec(["/usr/bin/env", "-i", `PATH=${folder}/bin`, `${folder}/swarmforge`, ...args], { cwd: root });
  const run = (...args) => succeeded(bare(...args)).out;
  run("init", "lead", "coder");
  onCleanUp(() => bare("stop"));
  run("daemon", "--detach");
  run("submit", "--to", "coder", "--task", "first");
  expect(run("claim", "--wait", "--role", "coder")).toContain("TASK_NAME: first");
  expect(run("complete", "--role", "coder")).toEndWith("NO_TASK\n");
  expect(run("doctor")).toContain("0 errors, 0 warnings in 2 handoff files");
});
