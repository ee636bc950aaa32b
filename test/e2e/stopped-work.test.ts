// Work that has stopped is woken for, then shown as a stall, and a person is told once.

import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { lockPath } from "../../src/store/locks.ts";
import { lock } from "../../src/system/fs/lock.ts";
import { edit, onCleanUp, read, until, write } from "../support/scratch.ts";
import { handWritten, makeSwarm } from "../support/swarm.ts";
import { NO_TMUX, Tmux } from "../support/tmux.ts";

const SESSION = "swarmforge-coder";
const UNFINISHED = "You have unfinished work. Run swarmforge claim to see it, and carry on.";
const logged = (swarm, pattern) => until(() => pattern.test(swarm.log()));

function setUp(wake) {
  const swarm = makeSwarm(["specifier", "coder"]);
  swarm.configure({ wake, alertCommand: 'echo "$SWARMFORGE_ROLE $SWARMFORGE_CAUSE" >> alerts' });
  const alerts = () => (existsSync(`${swarm.root}/alerts`) ? read(`${swarm.root}/alerts`).trim().split("\n") : []);
  return { swarm, alerts };
}

const warnings = (swarm) => swarm.faults().map(({ severity, code }) => `${severity} ${code}`);

async function atWork(swarm, pane) {
  await swarm.daemon();
  swarm.note("specifier", "coder");
  await until(() => pane.submitted().length === 1);
  swarm.okAs("coder", "claim");
}

test.skipIf(NO_TMUX)("a lost agent is told of once, and its successor is woken for the work", async () => {
  const { swarm, alerts } = setUp({});
  const tmux = new Tmux(swarm);
  await atWork(swarm, await tmux.prompt(SESSION));
  expect([swarm.stateOf("specifier"), swarm.stalls("coder")]).toEqual(["unknown", []]);
  tmux.run("kill-session", "-t", `=${SESSION}`);
  await until(() => alerts().length > 0);
  expect([swarm.stateOf("coder"), swarm.stalls("coder")[0].code]).toEqual(["gone", "agent-missing"]);
  const successor = await tmux.prompt("successor", { open: (command) => tmux.session(SESSION, command) });
  await logged(swarm, /wake coder restarted attempt \d: typed/);
  expect(successor.submitted()).toEqual([UNFINISHED]);
  expect(alerts()).toEqual(["coder gone"]);
});

const GEMINI_INPUT = " > {input|  Type your message or @}";
const GEMINI = `✦ Said before\n\n${GEMINI_INPUT}`;

/** Replaces an agent that has work with one that is read as Gemini is. */
async function replacedByGemini(screen, wake) {
  const { swarm } = setUp(wake);
  const tmux = new Tmux(swarm);
  await atWork(swarm, await tmux.prompt(SESSION));
  const open = (command) => tmux.run("respawn-pane", "-k", "-t", `=${SESSION}:`, ...command);
  return { swarm, successor: await tmux.prompt("successor", { screen, as: "gemini", open }) };
}

test.skipIf(NO_TMUX)("a successor that shows its input before its conversation is woken only after both", async () => {
  const { swarm, successor } = await replacedByGemini(GEMINI_INPUT, {});
  await logged(swarm, /wake-postponed coder restarted .*it is starting/);
  expect(successor.typed()).toBe("");
  successor.show(GEMINI);
  await until(() => successor.submitted().includes(UNFINISHED));
});

test.skipIf(NO_TMUX).each([
  ["is hidden", "Loading", "its input went out of sight"],
  ["looks empty", GEMINI.replace("{input|  Type your message or @}", "\x1b7  Type your message or @\x1b8"), "typed"],
])("a wake that stays in an input which %s for a while gets another return", async (_, meanwhile, outcome) => {
  const { swarm, successor } = await replacedByGemini(`${GEMINI}{stumble}${meanwhile}`, { retrySeconds: 0.05 });
  await logged(swarm, new RegExp(`coder restarted attempt \\d: ${outcome}`));
  successor.show(GEMINI);
  await until(() => successor.submitted().length > 0);
  expect([successor.submitted(), successor.pasted()]).toEqual([[UNFINISHED], [UNFINISHED]]);
});

test.skipIf(NO_TMUX)(
  "an agent that sits idle with work is woken once, and is then a stall with its last lines",
  async () => {
    const { swarm, alerts } = setUp({ idleMinutes: 0.02, retrySeconds: 5 });
    const coder = await new Tmux(swarm).prompt(SESSION, { screen: "Tell me which database to use.\n> {input}" });
    await atWork(swarm, coder);
    await logged(swarm, /wake coder idle-work attempt 1: typed/);
    await until(() => alerts().length > 0);
    expect(swarm.stalls("coder")).toMatchObject([
      { code: "work-stalled", last_lines: ["Tell me which database to use."] },
    ]);
    expect(warnings(swarm)).toEqual(["warning work-stalled"]);
    expect(coder.submitted()[1]).toStartWith("If you are waiting for a person, keep waiting.");
    swarm.configure({});
    swarm.okAs("coder", "release");
    await until(() => coder.submitted().length === 3 && !read(swarm.state("daemon/state.json")).includes("remindedOf"));
    swarm.okAs("coder", "claim");
    expect([swarm.stalls("coder"), alerts()]).toEqual([[], ["coder stalled"]]);
  },
);

test.skipIf(NO_TMUX)(
  "a busy agent is left alone with its work, but is a stall with none while mail waits",
  async () => {
    const { swarm } = setUp({ idleMinutes: 0.02 });
    const coder = await new Tmux(swarm).prompt(SESSION, { screen: "{clock}\n> {input}" });
    await swarm.daemon();
    swarm.note("specifier", "coder");
    await until(() => swarm.stalls("coder")[0]?.code === "agent-busy");
    expect(warnings(swarm)).toEqual(["warning agent-busy"]);
    swarm.okAs("coder", "claim");
    expect([swarm.stalls("coder"), coder.typed()]).toEqual([[], ""]);
  },
);

test("a suspended claim --wait is a stall", async () => {
  const { swarm } = setUp({ enabled: false });
  const attending = await lock(lockPath(swarm.root, "attending-coder"), "shared");
  onCleanUp(attending.unlock);
  swarm.note("specifier", "coder");
  swarm.deliver();
  expect(swarm.stalls("coder")).toEqual([]);
  const earlier = `_at: ${new Date(Date.now() - 20_000).toISOString()}`;
  for (const path of [...swarm.files("specifier", "sent"), ...swarm.files("coder", "inbox/new")])
    edit(path, /_at: .*/g, earlier);
  expect(swarm.stalls("coder")).toMatchObject([{ code: "claim-stuck" }]);
  expect(warnings(swarm)).toEqual(["warning claim-stuck"]);
});

test("a hold and a failed file are each told of once, a restart of the daemon included", async () => {
  const { swarm, alerts } = setUp({ enabled: false });
  swarm.handOff("specifier", "coder", "login");
  await swarm.daemon();
  await until(() => alerts().length === 1);
  swarm.ok("stop");
  await swarm.daemon();
  handWritten(swarm.folder("coder", "outbox/1.handoff"), { from: "coder", to: "nobody" });
  await until(() => alerts().length > 1);
  expect(alerts()).toEqual(["specifier held", "coder failed"]);
});

test.skipIf(NO_TMUX)("unanswered wakes are told of once, a restart of the daemon included", async () => {
  const { swarm, alerts } = setUp({ retrySeconds: 0.05 });
  await new Tmux(swarm).prompt(SESSION, { screen: "> half a {input}" });
  swarm.note("specifier", "coder");
  await swarm.daemon();
  await until(() => alerts().length === 1 && read(swarm.state("daemon/state.json")).includes('"alerted":["'));
  swarm.ok("stop");
  const from = swarm.log().length;
  await swarm.daemon();
  await until(() => swarm.log().slice(from).includes("attempt 7"));
  expect(alerts()).toEqual(["coder mail"]);
});

test.skipIf(NO_TMUX)("nothing is typed ahead into a quiet turn, for its next question to take", async () => {
  const { swarm } = setUp({ allowShell: true });
  const tmux = new Tmux(swarm);
  const turn =
    'until [ -e go ]; do sleep 0.1; done; printf "Drop it? [y/N] "; read -r answer; echo "$answer" >>answers';
  tmux.session(SESSION, ["sh", "-c", `while printf "> "; read -r line; do echo Working; ${turn}; done`]);
  await swarm.daemon();
  await until(
    () =>
      existsSync(swarm.state("daemon/state.json")) && read(swarm.state("daemon/state.json")).includes("hasPrompted"),
  );
  tmux.run("send-keys", "-t", `=${SESSION}:`, "start", "Enter");
  await until(() => tmux.screen(SESSION).includes("Working"));
  swarm.note("specifier", "coder");
  await logged(swarm, /wake(-postponed)? coder/);
  write(`${tmux.folder}/go`, "");
  await logged(swarm, /wake-postponed coder .*dialog|wake coder/);
  expect([existsSync(`${tmux.folder}/answers`), swarm.log()]).toEqual([false, expect.not.stringContaining("typed")]);
});

test.skipIf(NO_TMUX)("a dialog that has been open for a minute is told of", async () => {
  const { swarm, alerts } = setUp({});
  await new Tmux(swarm).prompt(SESSION, { screen: "Go on? (y/n) " });
  await swarm.daemon();
  await logged(swarm, / agent coder asking/);
  swarm.ok("stop");
  expect(alerts()).toEqual([]);
  edit(
    swarm.state("daemon/state.json"),
    /"since":"[^"]*"/g,
    `"since":"${new Date(Date.now() - 60_000).toISOString()}"`,
  );
  await swarm.daemon();
  await until(() => alerts().length > 0);
  expect(alerts()).toEqual(["coder asking"]);
});
