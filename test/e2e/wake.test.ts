import { expect, test } from "bun:test";
import { mkdirSync, rmSync } from "node:fs";
import { edit, read, scratchFolder, until, write } from "../support/scratch.ts";
import { makeSwarm } from "../support/swarm.ts";
import { NO_TMUX, Tmux } from "../support/tmux.ts";

const SESSION = "swarmforge-coder";
const MAIL = "You have new handoff mail. If idle, run swarmforge claim.";
const DIALOG =
  "Run rm -rf build?\n\n ❯ 1. Yes\n   2. Yes, and don't ask again\n   3. No, and tell me why\n\n Esc to cancel\n";

function setUp(wake = {}, settings) {
  const swarm = makeSwarm();
  swarm.configure({ wake });
  return { swarm, tmux: new Tmux(swarm, settings) };
}

const logged = (swarm, pattern) => until(() => pattern.test(swarm.log()));
const woken = (pane, times = 1) => until(() => pane.typed().split("\r").length > times);

test.skipIf(NO_TMUX)("mail that waits at start wakes the role, again and again until it claims", async () => {
  const { swarm, tmux } = setUp({ retrySeconds: 0.05 });
  const coder = await tmux.prompt(SESSION);
  swarm.note("lead", "coder");
  swarm.deliver();
  const daemon = await swarm.daemon();
  await woken(coder, 3);
  swarm.okAs("coder", "claim");
  daemon.kill("SIGTERM");
  await daemon.done;
  expect(swarm.log()).toMatch(/wake coder mail attempt 1: typed\n.*wake coder mail attempt 2: typed\n/s);
});

test.skipIf(NO_TMUX)("a burst gives one wake, and a role that holds work is not woken for more", async () => {
  const { swarm, tmux } = setUp({ retrySeconds: 300 });
  const [coder, reviewer] = [await tmux.prompt(SESSION), await tmux.prompt("swarmforge-reviewer")];
  await swarm.daemon();
  for (let n = 0; n < 20; n++) swarm.note("lead", "coder", `${n}`, `${60 - n}`);
  await woken(coder);
  swarm.okAs("coder", "claim");
  swarm.note("lead", "coder,reviewer");
  await woken(reviewer);
  swarm.ok("stop");
  expect(coder.typed().match(/mail/g)).toHaveLength(1);
});

test.skipIf(NO_TMUX)(
  "a role that holds work is woken once at start, and on the back-off once it has forwarded it",
  async () => {
    const { swarm, tmux } = setUp({ retrySeconds: 0.05 });
    swarm.note("lead", "coder", "a");
    swarm.note("lead", "coder", "b");
    swarm.deliver();
    swarm.okAs("coder", "claim");
    const coder = await tmux.prompt(SESSION);
    await swarm.daemon();
    await logged(swarm, /wake coder daemon-start/);
    swarm.handOff("coder", "lead", "a");
    await logged(swarm, /wake coder forwarded-work attempt 2/);
    await woken(coder, 3);
    expect(swarm.log().match(/wake coder daemon-start/g)).toHaveLength(1);
  },
);

test.skipIf(NO_TMUX)("nothing is typed while a permission dialog shows", async () => {
  const { swarm, tmux } = setUp({ retrySeconds: 300 });
  const coder = await tmux.prompt(SESSION, { screen: DIALOG });
  await until(() => tmux.screen(SESSION).includes("Esc to cancel"));
  await swarm.daemon();
  swarm.note("lead", "coder");
  await logged(swarm, /wake-postponed coder .*dialog/);
  expect(swarm.ok("status").out).toMatch(/Run rm -rf build\?.*Answer it: swarmforge attach coder.*coder +asking/s);
  expect(coder.typed()).toBe("");
  coder.show("> {input}");
  await woken(coder);
});

test.skipIf(NO_TMUX)("a dialog that opens after the text is typed gets no return", async () => {
  const { swarm, tmux } = setUp({ pauseMs: 2500 });
  const coder = await tmux.prompt(SESSION);
  await swarm.daemon();
  swarm.note("lead", "coder");
  await until(() => coder.typed() !== "");
  coder.show(DIALOG);
  await logged(swarm, /wake-postponed coder .*dialog/);
  expect(coder.typed()).not.toContain("\r");
  // Our text is still there afterwards, and is submitted rather than typed again.
  coder.show("> {input}");
  await woken(coder);
  expect([coder.pasted(), coder.submitted()]).toEqual([[MAIL], [MAIL]]);
});

test.skipIf(NO_TMUX)("an old dialog in the scrollback and a status bar stop nothing", async () => {
  const { swarm, tmux } = setUp();
  const coder = await tmux.prompt(SESSION, {
    screen: `${DIALOG}${"output\n".repeat(60)}> {input}\n${"─".repeat(30)}\n 1. context 40% | No changes`,
  });
  swarm.note("lead", "coder");
  swarm.deliver();
  await woken(coder);
});

test.skipIf(NO_TMUX)("nothing is typed into a bare shell or a dead pane, and both are reported", async () => {
  const { swarm, tmux } = setUp({}, "set -g remain-on-exit on");
  tmux.session(SESSION, ["sh"]);
  tmux.session("swarmforge-reviewer", ["true"]);
  await until(() =>
    /^(sh|dash|bash) 0\n\S* 1\n$/.test(tmux.run("list-panes", "-a", "-F", "#{pane_current_command} #{pane_dead}")),
  );
  swarm.note("lead", "coder,reviewer");
  swarm.deliver();
  expect(tmux.screen(SESSION)).not.toContain("handoff");
  expect(
    swarm
      .findings()
      .filter(({ code, severity }) => code === "agent-missing" && severity === "warning")
      .map(({ message }) => message),
  ).toEqual([
    expect.stringContaining("coder has no agent: its pane runs a bare shell"),
    "reviewer has no agent: its pane is dead.",
  ]);
  swarm.configure({ roles: { coder: { wake: { allowShell: true, message: "echo $((6 * 7));" } } } });
  swarm.deliver();
  await until(() => /\$\(\(6 \* 7\)\);\n42/.test(tmux.screen(SESSION)));
});

test.skipIf(NO_TMUX)(
  "an agent behind a shell wrapper is woken, in upstream's words where its scripts exist",
  async () => {
    const { swarm, tmux } = setUp();
    mkdirSync(`${swarm.root}/swarmforge/scripts`, { recursive: true });
    const coder = await tmux.prompt(SESSION, {
      open: (command) => tmux.session(SESSION, ["sh", "-c", '"$@"; exit', "sh", ...command]),
    });
    swarm.note("lead", "coder");
    swarm.deliver();
    await until(() => coder.submitted().length > 0);
    expect(coder.typed()).toBe("You have new handoff mail. If idle, run ready_for_next.sh.\r");
  },
);

test.skipIf(NO_TMUX)(
  "the wake goes to the exact session's oldest pane, whatever is active or numbered how",
  async () => {
    const { swarm, tmux } = setUp({ retrySeconds: 300 }, "set -g base-index 3\nset -g pane-base-index 1");
    const namesake = await tmux.prompt(`${SESSION}-two`);
    swarm.note("lead", "coder");
    swarm.deliver();
    expect(swarm.log()).toContain(`there is no tmux session '${SESSION}'`);
    const coder = await tmux.prompt(SESSION);
    const split = await tmux.prompt("split", {
      open: (command) => tmux.run("split-window", "-b", "-t", `=${SESSION}:`, ...command),
    });
    tmux.run("set-option", "-w", "-t", `=${SESSION}:`, "synchronize-panes", "on");
    const second = await tmux.prompt("second", {
      open: (command) => tmux.run("new-window", "-t", `=${SESSION}:`, ...command),
    });
    swarm.deliver();
    await woken(coder);
    expect([namesake.typed(), split.typed(), second.typed()]).toEqual(["", "", ""]);
  },
);

test.skipIf(NO_TMUX)("a wake waits for a person to stop typing, then leaves their copy mode", async () => {
  const { swarm, tmux } = setUp({ retrySeconds: 300 });
  const coder = await tmux.prompt(SESSION);
  const person = await tmux.attach(SESSION);
  await swarm.daemon();
  person.run("send-keys", "-t", "person", "C-u");
  await until(() => coder.typed() === "\x15");
  tmux.run("copy-mode", "-t", `=${SESSION}:`);
  swarm.note("lead", "coder");
  await logged(swarm, /wake-postponed coder .*typing/);
  expect(coder.typed()).toBe("\x15");
  await woken(coder);
  expect(coder.pasted()).toEqual([MAIL]);
});

test.skipIf(NO_TMUX)("a draft is left untouched however it got there, until it is cleared", async () => {
  const { swarm, tmux } = setUp({ retrySeconds: 300 });
  const coder = await tmux.prompt(SESSION);
  tmux.run("send-keys", "-t", `=${SESSION}:`, "-l", "!echo half");
  await until(() => tmux.screen(SESSION).includes("half"));
  await swarm.daemon();
  swarm.note("lead", "coder");
  await logged(swarm, /wake-postponed coder .*left text in its input/);
  expect(swarm.ok("status").out).toContain("Send or clear that text");
  expect(coder.typed()).toBe("!echo half");
  tmux.run("send-keys", "-t", `=${SESSION}:`, "C-u");
  await woken(coder);
  expect(coder.submitted()).toEqual([MAIL]);
});

test.skipIf(NO_TMUX)("a return that was ignored is pressed again, and no more text is added", async () => {
  const { swarm, tmux } = setUp({ retrySeconds: 0.05, pauseMs: 0 });
  const coder = await tmux.prompt(SESSION, { returnDelayMs: 1500 });
  await swarm.daemon();
  swarm.note("lead", "coder");
  await logged(swarm, /wake-postponed coder .*not submitted\n.*wake coder mail attempt 2: typed/s);
  expect(coder.typed()).toStartWith(`${MAIL}\r\r`);
});

test.skipIf(NO_TMUX)("text that does not show in the input gets no return", async () => {
  const { swarm, tmux } = setUp();
  const coder = await tmux.prompt(SESSION, { screen: "Something that we cannot read\n" });
  swarm.note("lead", "coder");
  swarm.deliver();
  expect([coder.typed(), swarm.log()]).toEqual([MAIL, expect.stringContaining("its input did not show the text")]);
});

test.skipIf(NO_TMUX)("a program that streams is woken only once it has stopped, and that is no stall", async () => {
  const { swarm, tmux } = setUp({ retrySeconds: 0.05 });
  const coder = await tmux.prompt(SESSION, { screen: "{clock}\n> {input}" });
  await swarm.daemon();
  swarm.note("lead", "coder");
  await logged(swarm, /wake-postponed coder mail attempt 1: (its screen is changing|it is busy)/);
  await until(() => swarm.stateOf("coder") === "busy");
  expect([coder.typed(), swarm.stalls("coder")]).toEqual(["", []]);
  coder.show("> {input}");
  await logged(swarm, /wake coder mail attempt 1: typed/);
});

test.skipIf(NO_TMUX)("a script that only reads lines is woken, in a session whose name has a dot", async () => {
  const { swarm, tmux } = setUp();
  edit(swarm.state("roles.tsv"), SESSION, "my.coder");
  tmux.session("my.coder", ["cat", "-"]);
  await until(() => tmux.run("list-panes", "-a", "-F", "#{pane_current_command}") === "cat\n");
  swarm.note("lead", "coder");
  swarm.deliver();
  expect(swarm.log()).toContain("wake coder mail attempt 1: typed");
  await until(() => tmux.screen("my_coder").startsWith(`${MAIL}\n${MAIL}\n`));
});

test.skipIf(NO_TMUX)("a pane with its input off is put off, and the log does not say typed", async () => {
  const { swarm, tmux } = setUp();
  await tmux.prompt(SESSION);
  tmux.run("select-pane", "-d", "-t", `=${SESSION}:`);
  swarm.note("lead", "coder");
  swarm.deliver();
  expect(swarm.log()).toMatch(/wake-postponed coder mail attempt 1: input to its pane is turned off\n$/);
});

test.skipIf(NO_TMUX)(
  "the agent's pane is followed to another session, and none is taken for it once it closes",
  async () => {
    const { swarm, tmux } = setUp();
    const coder = await tmux.prompt(SESSION);
    swarm.note("lead", "coder");
    swarm.deliver();
    const agentPane = tmux.run("display-message", "-p", "-t", `=${SESSION}:`, "#{pane_id}").trim();
    const own = await tmux.prompt("own", { open: (command) => tmux.run("split-window", "-t", agentPane, ...command) });
    tmux.session("overview", ["cat"]);
    tmux.run("join-pane", "-s", agentPane, "-t", "=overview:");
    swarm.deliver();
    await woken(coder, 2);
    tmux.run("kill-pane", "-t", agentPane);
    swarm.deliver();
    expect([own.typed(), swarm.log()]).toEqual(["", expect.stringContaining("its pane has closed")]);
  },
);

test.skipIf(NO_TMUX)("another project's agent on the same socket is left alone", async () => {
  const [{ swarm, tmux }, other] = [setUp(), makeSwarm()];
  const theirs = await tmux.prompt(SESSION, {
    open: (command) => tmux.session(SESSION, command, other.worktree("coder")),
  });
  swarm.note("lead", "coder");
  swarm.deliver();
  expect([theirs.typed(), swarm.log()]).toEqual(["", expect.stringContaining(`another project, ${other.root}`)]);
});

test.skipIf(NO_TMUX)("a read-only client stops no wake", async () => {
  const { swarm, tmux } = setUp();
  const coder = await tmux.prompt(SESSION);
  tmux.session("watched", ["cat"]);
  await tmux.attach("watched", "-r");
  swarm.note("lead", "coder");
  swarm.deliver();
  expect(coder.submitted()).toEqual([MAIL]);
});

test.skipIf(NO_TMUX)("a role inside claim --wait is not typed at", async () => {
  const { swarm, tmux } = setUp();
  const coder = await tmux.prompt(SESSION);
  const waiting = swarm.start("coder", "claim", "--wait");
  await until(() => swarm.ok("status", "--json").json.roles[1].in_claim);
  waiting.kill("SIGSTOP");
  const lock = swarm.start("lead", "submit", "--to", "coder", "--message", "hi");
  // It may have been stopped while it held the queue; then it must go on for a moment.
  while (await Promise.race([lock.done.then(() => false), Bun.sleep(1000).then(() => true)])) {
    waiting.kill("SIGCONT");
    await Bun.sleep(20);
    waiting.kill("SIGSTOP");
  }
  swarm.deliver();
  waiting.kill("SIGCONT");
  expect((await waiting.done).out).toStartWith("TASK: ");
  expect(swarm.log()).not.toContain("wake coder mail");
  expect(coder.typed()).toBe("");
});

test.each(["exec sleep 60", "sleep 5 & exit 1"])(
  "mail flows past a tmux that does `%s`, and past a deleted socket file",
  async (script) => {
    const swarm = makeSwarm();
    const bin = scratchFolder();
    write(`${bin}/tmux`, `#!/bin/sh\n${script}\n`, 0o755);
    write(swarm.state("tmux-socket"), write(`${bin}/socket`, ""));
    await swarm.daemon({ PATH: `${bin}:${process.env.PATH}` });
    for (const count of [1, 2, 3]) {
      swarm.note("lead", "coder", `${count}`);
      await until(() => swarm.files("coder", "inbox/new").length === count);
    }
    await logged(swarm, /wake-postponed coder .*tmux does not answer/);
    rmSync(swarm.state("tmux-socket"));
    swarm.note("lead", "reviewer");
    await logged(swarm, /wake-postponed reviewer .*no tmux socket/);
  },
);

test("alertCommand runs once, after five wakes that came to nothing", async () => {
  const swarm = makeSwarm();
  swarm.configure({
    alertCommand: 'echo "$SWARMFORGE_ROLE $SWARMFORGE_CAUSE" >> alerts',
    wake: { retrySeconds: 0.01 },
    roles: { reviewer: { wake: { enabled: false } } },
  });
  await swarm.daemon();
  swarm.note("lead", "coder,reviewer");
  await logged(swarm, / alert coder /);
  await logged(swarm, /coder mail attempt 7/);
  expect(read(`${swarm.root}/alerts`)).toBe("coder mail\n");
  expect(swarm.log().indexOf("attempt 5")).toBeLessThan(swarm.log().indexOf(" alert "));
});
