// A worktree's submodules have repositories and checkouts of their own, which git's merge and removal disregard.
import { expect, test } from "bun:test";
import { git } from "../support/program.ts";
import { read, scratchFolder, write } from "../support/scratch.ts";
import { makeRepository, makeSwarm } from "../support/swarm.ts";

const submodule = (cwd, ...args) => git(cwd, "-c", "protocol.file.allow=always", "submodule", ...args);

function withLibrary() {
  const swarm = makeSwarm(["lead", "coder"]);
  const [origin, coder] = [makeRepository(`${scratchFolder()}/library`), swarm.worktree("coder")];
  submodule(swarm.root, "add", origin, "library");
  git(swarm.root, "commit", "-qm", "Add a library");
  git(coder, "merge", "-q", "main");
  submodule(coder, "update", "--init");
  return Object.assign(swarm, { origin, coder });
}

function bump(worktree) {
  write(`${worktree}/library/README.md`, "Newer\n");
  for (const folder of [`${worktree}/library`, worktree]) git(folder, "commit", "-qam", "Bump");
  return git(worktree, "rev-parse", "HEAD");
}

test("a merge brings a submodule along, so that the next commit does not undo the sender's change", () => {
  const swarm = withLibrary();
  const commit = bump(swarm.root);
  git(`${swarm.coder}/library`, "fetch", "-q", `${swarm.root}/library`, "HEAD:refs/remotes/lead/main");
  expect(swarm.okAs("coder", "merge", "lead", commit).err).toBe("");
  expect([read(`${swarm.coder}/library/README.md`), git(swarm.coder, "status", "--porcelain")]).toEqual([
    "Newer\n",
    "",
  ]);
});

test("where its commit cannot be fetched, merge and submit say not to commit it", () => {
  const swarm = withLibrary();
  const results = [swarm.okAs("coder", "merge", "lead", bump(swarm.root)), swarm.send("coder", "lead", "t")];
  for (const { err } of results) expect(err).toMatch(/do not commit it.*git submodule update -- library/);
});

test("down --remove keeps a worktree whose submodule has the only copy of a commit", () => {
  const swarm = withLibrary();
  git(swarm.root, "merge", "-q", bump(swarm.coder));
  expect(swarm.run("down", "--remove")).toMatchObject({
    code: 2,
    err: expect.stringMatching(/unpushed commit in .*library: \w+ Bump/),
  });
  git(`${swarm.coder}/library`, "push", "-q", "origin", "HEAD:refs/heads/bumped");
  swarm.ok("down", "--remove");
});
