// A server calls the use cases many times in one process, at once, and never exits in between.

import { expect, test } from "bun:test";
import { claim } from "../../src/app/agent/claim.ts";
import { openAsWorker } from "../../src/app/open.ts";
import { isAttending, lockPath } from "../../src/store/locks.ts";
import { lock } from "../../src/system/fs/lock.ts";
import { Queue } from "../support/in-process.ts";
import { git } from "../support/program.ts";
import { until } from "../support/scratch.ts";

async function withGitHandoffWaiting() {
  const queue = new Queue(["lead", "coder", "last"], { git: true, profile: "managed" });
  queue.swarm.handOff("lead", "coder", "login");
  await queue.deliver();
  return queue;
}

test("two overlapping claims that must merge both return, with the same work", async () => {
  const queue = await withGitHandoffWaiting();
  expect(await Promise.all([queue.claim("coder"), queue.claim("coder")])).toEqual([["login"], ["login"]]);
  expect(queue.mail("coder", "inbox/in_process")).toHaveLength(1);
  expect(git(queue.swarm.worktree("coder"), "rev-parse", "HEAD")).toBe(git(queue.root, "rev-parse", "HEAD"));
});

test("a claim that waits for the queue's lock lets its holder in the same process go on", async () => {
  const queue = await withGitHandoffWaiting();
  const taken = await lock(lockPath(queue.root, "queue"), "exclusive");
  const claiming = queue.claim("coder");
  await until(() => isAttending(queue.root, queue.as("coder").worker));
  expect(queue.mail("coder", "inbox/in_process")).toEqual([]);
  taken.unlock();
  expect(await claiming).toEqual(["login"]);
});

test("an aborted wait claims nothing, and leaves the worker to be woken", async () => {
  const queue = new Queue(["lead", "coder"]);
  const [stop, context] = [new AbortController(), queue.as("coder")];
  const waiting = claim({ ...context, signal: stop.signal }, { waitMs: 600_000 }, () => {});
  await until(() => isAttending(queue.root, context.worker));
  stop.abort();
  await expect(waiting).rejects.toMatchObject({ name: "AbortError" });
  expect(isAttending(queue.root, context.worker)).toBe(false);
});

test("work whose answer could not be written is shown by the next complete, not finished", async () => {
  const queue = await withGitHandoffWaiting();
  const broken = () => Promise.reject(new Error("closed"));
  await expect(claim(queue.as("coder"), {}, broken)).rejects.toThrow("closed");
  expect(await queue.complete("coder")).toMatchObject({ status: "TASK", subjects: ["login"] });
});

test("a use case obeys its caller's environment, not the process's", () => {
  const { caller } = new Queue(["lead", "coder"]);
  const env = { SWARMFORGE_ROLE: "coder", SWARMFORGE_PROFILE: "managed" };
  const { project, worker } = openAsWorker({ ...caller, env });
  expect([worker.name, project.profile.name]).toEqual(["coder", "managed"]);
});
