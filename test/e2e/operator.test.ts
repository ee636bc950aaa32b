import { expect, test } from "bun:test";
import { cpSync, rmSync } from "node:fs";
import { ENV, PROGRAM } from "../support/program.ts";
import { contentsOf, edit, read, scratchFolder, until, write } from "../support/scratch.ts";
import { handWritten, headersOf, julySwarm, makeSwarm } from "../support/swarm.ts";
import { NO_TMUX, Tmux } from "../support/tmux.ts";

const hopsOf = (swarm, ...args) => swarm.ok("trace", ...args, "--json").json.handoffs;
const route = (hops) => hops.map(({ from, recipient, state }) => `${from}>${recipient} ${state}`);
const widest = (text) => Math.max(...text.split("\n").map((line) => Bun.stringWidth(line)));

test("where is my task? (July tree)", () => {
  const swarm = julySwarm({ pointed: false });
  const search = hopsOf(swarm, "search");
  expect(route(search).slice(0, 3)).toEqual([
    "specifier>coder completed",
    "coder>refactorer completed",
    "refactorer>architect completed",
  ]);
  // It went on inside a batch, under the name of the batch's first task.
  expect(
    search
      .slice(3)
      .map(({ task, recipient }) => `${task} ${recipient}`)
      .sort(),
  ).toEqual(["login coder", "login refactorer", "login specifier"]);
  expect(search.map(({ inferred }) => inferred)).toEqual([false, true, true, true, true, true]);
  expect(search[0]).toMatchObject({ created_at: "2027-01-02T07:16:23.152011098Z", wait_ms: 1792, work_ms: 2283 });
  for (const query of ["SEARCH", "4908a1e", "20270102T071627Z_000002_from_coder", "071631Z"])
    expect(hopsOf(swarm, query)).toEqual(search);
  expect(route(hopsOf(swarm, "themes"))).toEqual(["specifier>coder in_process", "coder>refactorer queued"]);
  expect(swarm.ok("trace", "themes").out).toMatch(/^1 specifier → coder +│.*█│ +5.9s .*\+$/m);
  const text = swarm.ok("trace", "search").out;
  expect([text.includes("follows 1 (inferred)"), widest(text) <= 80]).toEqual([true, true]);
  expect([swarm.run("trace", "nothing").code, swarm.run("trace", "from_coder").err]).toEqual([
    2,
    expect.stringContaining("matches 6 handoffs"),
  ]);
});

test("why is nothing moving, what failed, and how do I resend it? (July tree)", () => {
  const swarm = julySwarm();
  const { daemon, roles, stalls, failed } = swarm.ok("status", "--json").json;
  expect([daemon.running, ...roles.map((role) => [role.role, role.new, role.in_process])]).toEqual([
    false,
    ["specifier", 0, 0],
    ["coder", 3, 1],
    ["refactorer", 1, 0],
    ["architect", 1, 2],
  ]);
  expect(stalls.map(({ fix }) => fix)).toEqual(
    expect.arrayContaining(["swarmforge daemon --detach", "swarmforge complete --role coder"]),
  );
  const text = swarm.ok("status").out;
  expect(widest(text)).toBeLessThanOrEqual(80);
  expect(failed).toEqual([expect.objectContaining({ reason: "tmux send text failed" })]);

  swarm.ok("retry", /swarmforge retry (\S+)/.exec(text)[1]);
  swarm.deliver();
  for (const role of ["specifier", "coder", "refactorer"])
    expect(swarm.names(role, "inbox").filter((name) => name.startsWith("20_"))).toHaveLength(1);
  expect(swarm.run("doctor").code).toBe(0);
});

test("a half-delivered failure whose recipients were corrected goes only to those who lack it", () => {
  const swarm = julySwarm();
  edit(swarm.files("architect", "failed")[0], "refactorer,specifier", "refactorer,architect");
  swarm.ok("retry", "--all");
  swarm.deliver();
  expect(
    ["specifier", "coder", "architect"].map(
      (role) => swarm.names(role, "inbox").filter((name) => name.startsWith("20_")).length,
    ),
  ).toEqual([0, 1, 1]);
});

test("which role is the bottleneck? (July tree)", () => {
  const { roles, bottleneck } = julySwarm({ pointed: false }).ok("stats", "--json").json;
  // The architect takes longest over one claim, but more work piles up at the coder.
  expect(bottleneck).toBe("coder");
  expect(roles.at(-1)).toMatchObject({
    completed: 3,
    claims: 1,
    in_process: 2,
    waiting: 1,
    work_ms: { median: 3228, p95: 3228 },
  });
});

test("the same questions on a live swarm", async () => {
  const swarm = makeSwarm();
  await swarm.daemon();
  swarm.handOff("lead", "coder", "login");
  swarm.okAs("coder", "claim", "--wait");
  swarm.handOff("coder", "reviewer,lead", "renamed");
  swarm.note("coder", "reviewer", "about it");
  swarm.note("lead", "reviewer", "unrelated");
  handWritten(swarm.folder("lead", "outbox/x.handoff"), { id: "lost", from: "lead", to: "late" });
  await until(
    () =>
      swarm.files("reviewer", "inbox/new").length === 3 &&
      swarm.files("lead", "failed").length === 1 &&
      swarm.log().includes("wake-postponed reviewer"),
  );

  const hops = hopsOf(swarm, "login");
  expect(route(hops).sort()).toEqual([
    "coder>lead new",
    "coder>reviewer new",
    "coder>reviewer new",
    "lead>coder in_process",
  ]);
  expect(hops[1]).toMatchObject({ follows: [hops[0].id], inferred: false });
  expect(hops.flatMap(({ events }) => events).map(({ event }) => event)).toContain("wake-postponed");
  expect(hopsOf(swarm, "renamed")[0].task).toBe("login");
  expect(swarm.ok("status", "--all").out).toMatch(
    /lost from lead to late: unknown recipient late.*coder has forwarded its work but not completed it/s,
  );
  expect(swarm.run("retry", "lost")).toMatchObject({ code: 2, err: expect.stringContaining("would fail again") });
  swarm.ok("init", "lead", "coder", "reviewer", "late");
  swarm.ok("retry", "lost");
  expect(swarm.okAs("late", "claim", "--wait").out).toContain("Do it.");
  expect(swarm.ok("stats", "--json").json.bottleneck).toBe("reviewer");
});

test("another machine's tree is merged by id, showing disagreement and clocks that run backwards", () => {
  const swarm = makeSwarm();
  swarm.handOff("lead", "coder", "login");
  swarm.deliver();
  swarm.okAs("coder", "claim");
  const other = `${scratchFolder()}/other`;
  cpSync(swarm.root, other, { recursive: true });
  const there = swarm.files("coder", "inbox")[0].replace(swarm.root, other);
  write(
    there.replace("in_process", "completed"),
    read(edit(there, "\n\n", "\ncompleted_at: 2001-01-01T00:00:00Z\n\nChanged.\n")),
  );
  rmSync(there);
  const before = contentsOf(other);
  expect(hopsOf(swarm, "login", "--from", other, "--from", swarm.root)).toEqual([
    expect.objectContaining({
      state: "completed",
      warnings: expect.arrayContaining([
        expect.stringMatching(/^copies disagree/),
        expect.stringMatching(/^a clock runs backwards: completed_at/),
      ]),
    }),
  ]);
  expect(contentsOf(other)).toEqual(before);
});

test("release and withdraw stay on record, and leave doctor clean", () => {
  const swarm = makeSwarm(["lead", "coder:batch", "reviewer"]);
  swarm.ok("board", "create", "login", "lead");
  swarm.handOff("lead", "coder,reviewer", "login");
  swarm.deliver();
  swarm.okAs("coder", "claim");
  expect(swarm.ok("withdraw", "000001").err).toContain("coder has already claimed its copy");
  expect(swarm.run("withdraw", "000001")).toMatchObject({
    code: 2,
    err: expect.stringContaining("swarmforge release --role coder"),
  });
  swarm.ok("release", "--role", "coder");
  expect([swarm.run("release", "--role", "coder").code, swarm.faults()]).toEqual([2, []]);
  swarm.ok("withdraw", "000001");
  const queued = headersOf(swarm.note("lead", "coder")).id;
  swarm.ok("withdraw", queued);
  swarm.deliver();
  expect([swarm.okAs("coder", "claim").out, swarm.cards(), swarm.findings()]).toEqual([
    "NO_TASK\n",
    { login: "lead" },
    [],
  ]);
  expect(route([...hopsOf(swarm, "login"), ...hopsOf(swarm, queued)])).toEqual([
    "lead>coder withdrawn",
    "lead>reviewer withdrawn",
    "lead>coder withdrawn",
  ]);
  expect(
    hopsOf(swarm, "login")[0]
      .events.map(({ event }) => event)
      .slice(-2),
  ).toEqual(["released", "withdrawn"]);
});

test("against a claim at the same moment, mail is withdrawn or claimed, never both", async () => {
  const swarm = makeSwarm();
  for (let round = 0; round < 6; round++) {
    const { id } = headersOf(swarm.note("lead", "coder"));
    swarm.deliver();
    const [claim, withdrawal] = await Promise.all([
      swarm.start("coder", "claim").done,
      swarm.start("lead", "withdraw", id).done,
    ]);
    expect(claim.out === "NO_TASK\n").toBe(withdrawal.code === 0);
    swarm.as("coder", "complete");
  }
  expect(swarm.faults()).toEqual([]);
});

test("header reads any header, and sets only the owner's", () => {
  const swarm = makeSwarm();
  const path = swarm.note("lead", "coder");
  const before = read(path);
  expect([swarm.ok("header", path, "TO").out, swarm.run("header", path, "task")]).toEqual([
    "coder\n",
    { code: 1, out: "", err: "" },
  ]);
  expect(swarm.run("header", path, "to", "lead", "--as", "claim")).toMatchObject({
    code: 2,
    err: expect.stringContaining("owned by submit"),
  });
  expect(swarm.run("header", path, "note", "a\nto: x", "--as", "claim").code).toBe(2);
  swarm.ok("header", path, "approved", "true", "--as", "approve");
  expect(read(path)).toBe(before.replace("\n\n", "\napproved: true\n\n"));
});

test("the stats page is self-contained, and users' text stays text in it", () => {
  const swarm = makeSwarm();
  swarm.note("lead", "coder", '"><script>alert(1)</script>');
  swarm.deliver();
  swarm.okAs("coder", "claim");
  swarm.ok("stats", "--html", "page.html");
  const page = read(`${swarm.root}/page.html`);
  expect(page).toContain("&#34;&#62;&#60;script&#62;alert(1)");
  expect(page).not.toMatch(/https?:|src=|href=|<script>alert/);
});

test("status --watch prints again on a change", async () => {
  const swarm = makeSwarm();
  const watching = swarm.start("lead", "status", "--watch", "--json");
  await until(() => watching.output().endsWith("\n"));
  swarm.note("lead", "coder");
  await until(() => watching.output().includes('"outbox":1'));
  expect(JSON.parse(watching.output().split("\n")[0]).outbox).toBe(0);
});

test.skipIf(NO_TMUX).each([
  [[], true],
  [["NO_COLOR=1"], false],
])("on an 80-column terminal with %j, wide text lines up and stays text; colour: %p", async (settings, isColoured) => {
  const swarm = makeSwarm();
  handWritten(
    swarm.folder("lead", "outbox/x.handoff"),
    { to: "coder", task: "ログイン😀".repeat(12) },
    "\x1b]2;hacked\x07\n",
  );
  swarm.deliver();
  const tmux = new Tmux();
  const env = [...Object.entries(ENV).map((pair) => pair.join("=")), ...settings];
  tmux.session(
    "t",
    [
      "env",
      ...env,
      "sh",
      "-c",
      '"$@" claim --role coder >/dev/tty; "$@" status; echo end; exec sleep 100',
      "sh",
      ...PROGRAM,
    ],
    swarm.root,
  );
  await until(() => /^end$/m.test(tmux.screen("t")));
  const lines = tmux.screen("t").split("\n");
  const [titles, row] = [
    lines.find((line) => line.startsWith("ROLE")),
    lines.find((line) => line.startsWith("coder ")),
  ];
  expect(Bun.stringWidth(/^.*… +\S+ +0/.exec(row)[0])).toBe(titles.indexOf("WAITING") + "WAITING".length);
  expect(lines).toContain("\\u001b]2;hacked\\u0007");
  expect(tmux.run("capture-pane", "-e", "-p", "-t", "t").includes("\x1b[")).toBe(isColoured);
  expect(swarm.ok("status").out).not.toContain("\x1b");
});

test("a forward that was withdrawn or failed does not count as handed on, and a superseded one leaves the card", () => {
  const swarm = makeSwarm();
  swarm.ok("board", "create", "login", "lead");
  swarm.handOff("lead", "coder", "login");
  swarm.deliver();
  swarm.okAs("coder", "claim");
  swarm.merge("coder");
  const isForwarded = () => swarm.findings().some(({ code }) => code === "forwarded-not-completed");
  const ids = [1, 2].map(() => headersOf(swarm.handOff("coder", "reviewer", "login")).id);
  swarm.deliver();
  for (const [index, id] of ids.entries()) {
    swarm.ok("withdraw", id);
    expect([swarm.cards().login, isForwarded()]).toEqual(index === 0 ? ["reviewer", true] : ["coder", false]);
  }
  expect(swarm.send("coder", "reviewer", "typo").err).toContain("The board has no card 'typo'");
  swarm.deliver();
  expect(isForwarded()).toBe(false);
});

test("release replaces no file in new/, whatever the names", () => {
  const swarm = makeSwarm(["lead", "coder:batch"]);
  const drop = (name, message) => handWritten(swarm.folder("coder", `inbox/new/${name}.handoff`), { message });
  drop("50_x", "a");
  drop("50_x~0002", "b");
  swarm.okAs("coder", "claim");
  drop("50_x", "c");
  swarm.okAs("coder", "release");
  expect(
    swarm
      .files("coder", "inbox/new")
      .map((path) => headersOf(path).message)
      .sort(),
  ).toEqual(["a", "b", "c"]);
});
