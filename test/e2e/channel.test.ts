// An agent's own channel, from the daemon through the desk to a hook. scripts/test-agents does this with the real CLIs.

import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { Desk } from "../../src/store/desk.ts";
import { shellWord } from "../../src/text/wording.ts";
import { launchable } from "../support/launched.ts";
import { CHECKOUT } from "../support/program.ts";
import { until, write } from "../support/scratch.ts";
import { NO_TMUX } from "../support/tmux.ts";

const MAIL = "You have new handoff mail. If idle, run swarmforge claim.";

async function hookedSwarm(retrySeconds) {
  const swarm = launchable();
  const script = `${CHECKOUT}/test/support/hooked-agent.ts`;
  // The process is told by its script's name.
  const named = write(`${swarm.bin}/scripts/claude`, `import ${JSON.stringify(script)};\n`);
  write(`${swarm.bin}/claude`, `#!/bin/sh\nexec ${[process.execPath, named].map(shellWord).join(" ")} "$@"\n`, 0o755);
  swarm.configure({ wake: { retrySeconds } });
  swarm.ok("init", "--agent", "claude");
  swarm.ok("up", "coder");
  await until(() => Desk.of(swarm.root, "coder").isListening());
  return Object.assign(swarm, { flag: (name) => `${swarm.env.AGENT_RECORDS}/${name}` });
}

const completed = (swarm, count) => until(() => swarm.files("coder", "inbox/completed").length === count);

test.skipIf(NO_TMUX)("the channel wakes past a draft, and a crashed agent continues its conversation", async () => {
  const swarm = await hookedSwarm(300);
  swarm.tmux("send-keys", "-t", "=swarmforge-coder:", "-l", "half a");
  swarm.note("planner", "coder");
  await completed(swarm, 1);
  expect(swarm.lines("coder")).toEqual([`hook: ${MAIL}`]);
  expect(swarm.tmux("capture-pane", "-p", "-t", "=swarmforge-coder:").out).toContain("❯ half a\n");
  await until(() => Desk.of(swarm.root, "coder").isListening());
  process.kill(swarm.starts("coder")[0].pid, "SIGKILL");
  await until(() => swarm.starts("coder").length === 2);
  expect(swarm.starts("coder").map(({ args }) => args.slice(0, 2))).toEqual([
    ["--permission-mode", "acceptEdits"],
    ["--resume", "conversation-1"],
  ]);
});

test.skipIf(NO_TMUX)("typing takes over from a channel that has stopped working", async () => {
  const swarm = await hookedSwarm(0.5);
  write(swarm.flag("deaf"), "");
  swarm.note("planner", "coder");
  await completed(swarm, 1);
  expect(swarm.lines("coder")).toEqual([`typed: ${MAIL}`]);
  expect(swarm.log()).toContain("wake coder mail attempt 1: sent");
});

test.skipIf(NO_TMUX)("an agent at a limit is a stall, and is woken on the back-off until it goes on", async () => {
  const swarm = await hookedSwarm(0.3);
  write(swarm.flag("limit"), "");
  swarm.note("planner", "coder");
  await until(() => /wake coder limited attempt 2/.test(swarm.log()));
  await until(() => swarm.faults().some(({ code, severity }) => code === "agent-limited" && severity === "warning"));
  rmSync(swarm.flag("limit"));
  await completed(swarm, 1);
  expect(swarm.lines("coder").at(-1)).toContain("unfinished work");
});
