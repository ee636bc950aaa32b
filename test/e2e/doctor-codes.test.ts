// One test for each kind of damage: it gives one finding, and where there is a repair, the tree comes out clean.
import { expect, test } from "bun:test";
import { appendFileSync, copyFileSync, mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { basename, dirname } from "node:path";
import { CODES } from "../../src/doctor/codes.ts";
import { git } from "../support/program.ts";
import { age, contentsOf, edit, read, until, write } from "../support/scratch.ts";
import { handWritten, makeSwarm } from "../support/swarm.ts";
import { NO_TMUX, Tmux } from "../support/tmux.ts";

/** The coder has completed task `done`, holds `held` and has `next` waiting. The tester holds a batch of two. */
function busySwarm() {
  const swarm = makeSwarm(["lead", "tester:batch", "coder"]);
  swarm.configure({ wake: { enabled: false } });
  swarm.handOff("lead", "coder", "done");
  for (const task of ["held", "next"]) swarm.send("lead", "coder", task);
  for (const message of ["a", "b"]) swarm.note("lead", "tester", message);
  swarm.deliver();
  for (const [role, command] of [
    ["coder", "claim"],
    ["coder", "complete"],
    ["tester", "claim"],
  ])
    swarm.okAs(role, command);
  const [[done], [held], [next], batch, sent] = [
    ...["completed", "in_process", "new"].map((name) => swarm.files("coder", `inbox/${name}`)),
    swarm.files("tester", "inbox"),
    swarm.files("lead", "sent"),
  ];
  return Object.assign(swarm, { done, held, next, batch, sent });
}

function moved(from, to) {
  mkdirSync(dirname(to), { recursive: true });
  renameSync(from, to);
  return to;
}

const withHeader = (path, line) => edit(path, "\n\n", `\n${line}\n\n`);
const both = (s, from, to) => [edit(s.sent[2], from, to), edit(s.next, from, to)][1];
const queued = (s) => s.note("coder", "lead");
const conf = (s, text) => write(`${s.root}/swarmforge/swarmforge.conf`, text);
const soon = () => new Date(Date.now() + 60_000).toISOString();

async function withPane(s, open) {
  s.configure({ wake: { enabled: false }, roles: { coder: { wake: { enabled: true } } } });
  await open(new Tmux(s));
  return s.folder("coder", "inbox/new");
}

/** Each does the damage, and gives the path that must be reported. */
const DAMAGE = [
  ["roles-invalid", "a short row", (s) => edit(s.state("roles.tsv"), /$/, "nonsense\n")],
  ["roles-invalid", "a bad mode", (s) => edit(s.state("roles.tsv"), "\ttask\n", "\tbulk\n")],
  ["conf-invalid", "a repeated role", (s) => conf(s, "window a codex master\nwindow a codex b\n")],
  ["conf-doubtful", "an unknown agent", (s) => conf(s, "window a codx master\n")],
  [
    "config-invalid",
    "an unknown key",
    (s) => Object.assign(s, { ignored: ["tmux-missing"] }).configure({ profil: "basic" }),
  ],
  [
    "worktree-missing",
    "a deleted worktree",
    (s) => {
      Object.assign(s, { ignored: ["mailbox-lost"] });
      return [s.worktree("tester"), rmSync(s.worktree("tester"), { recursive: true })][0];
    },
  ],
  [
    "mailbox-lost",
    "deleted by hand",
    (s) => {
      Object.assign(s, { ignored: ["folder-missing", "copy-missing"] });
      return [s.folder("tester", "").slice(0, -1), rmSync(s.folder("tester", ""), { recursive: true })][0];
    },
  ],
  ["project-moved", "another root", (s) => edit(s.state("roles.tsv"), new RegExp(s.root, "g"), "/srv/old")],
  ["other-protocol", "routes", (s) => write(s.state("routes.tsv"), "")],
  [
    "state-tracked",
    "a tracked table",
    (s) => {
      rmSync(s.state(".git"), { recursive: true });
      return git(s.root, "add", "-f", ".swarmforge/roles.tsv") || s.state("").slice(0, -1);
    },
  ],
  [
    "shim-broken",
    "a missing binary",
    (s) => s.ok("shims", s.state("bin")) && edit(s.state("bin/pack_board.sh"), /\["\//, '["/gone/'),
  ],
  [
    "folder-missing",
    "no failed/",
    (s) => rmSync(s.folder("coder", "failed"), { recursive: true }) ?? dirname(s.folder("coder", "x")),
  ],
  [
    "unreadable",
    "a link to itself",
    (s) =>
      [
        rmSync(s.folder("coder", "sent"), { recursive: true }),
        symlinkSync("sent", s.folder("coder", "sent")),
        s.folder("coder", "sent"),
      ][2],
  ],
  ["stray-file", "renamed mail", (s) => write(`${s.next}.dead`, "")],
  ["temp-file-old", "upstream's", (s) => age(write(s.folder("lead", "outbox/tmp/x.handoff.tmp"), "half"))],
  ["temp-file-old", "ours", (s) => age(write(s.folder("coder", "inbox/new/.swarmforge-abc-1.tmp"), "half"))],
  [
    "phantom-mailbox",
    "in a subfolder",
    (s) =>
      dirname(
        dirname(
          moved(queued(s), `${s.worktree("coder")}/src/.swarmforge/handoffs/outbox/${s.names("coder", "outbox")[0]}`),
        ),
      ),
  ],
  [
    "several-in-process",
    "two tasks",
    (s) => dirname(moved(withHeader(s.next, `dequeued_at: ${soon()}`), s.next.replace("/new/", "/in_process/"))),
  ],
  [
    "batch-empty",
    "an empty folder",
    (s) => mkdirSync(s.folder("lead", "inbox/in_process/batch_1")) ?? s.folder("lead", "inbox/in_process/batch_1"),
  ],
  [
    "batch-split",
    "half moved",
    (s) =>
      moved(withHeader(s.batch[0], `completed_at: ${soon()}`), s.batch[0].replace("in_process", "completed")) &&
      dirname(s.batch[1]),
  ],
  [
    "lock-stale",
    "an old folder",
    (s) => mkdirSync(s.folder("lead", "sequence.lock")) ?? age(s.folder("lead", "sequence.lock")),
  ],
  ["pid-stale", "a stranger's pid", (s) => write(s.state("daemon/handoffd.pid"), `${process.pid}\n`)],
  ["counter-behind", "set back", (s) => write(s.folder("lead", "sequence"), "000002\n")],
  [
    "change-unfinished",
    "a journal entry",
    (s) =>
      write(
        s.state("journal/1.json"),
        JSON.stringify({ format: 1, root: "/old", steps: [{ do: "write", path: "/old/x", text: "" }] }),
      ),
  ],
  ["audit-record-broken", "not EDN", (s) => write(s.state("handoffs/audit_pending/a/b.edn"), "{")],
  ["set-aside", "a kept file", (s) => write(s.folder("coder", "set_aside/x.handoff"), "")],
  ["name-malformed", "no stamp or sender", (s) => moved(s.next, `${dirname(s.next)}/next.handoff`)],
  ...[
    ["priority", /\/50_/, "/10_"],
    ["stamp", /_\d{4}(?=\d{4}T)/, "_1999"],
    ["sequence", "_000003_", "_000009_"],
    ["sender", "from_lead", "from_tester"],
    ["recipients", "to_coder", "to_lead"],
  ].map(([part, from, to]) => ["name-mismatch", part, (s) => moved(s.next, s.next.replace(from, to))]),
  ["header-early", "dequeued_at in new/", (s) => withHeader(s.next, `dequeued_at: ${soon()}`)],
  ["stray-file", "mail a folder too deep", (s) => write(s.folder("coder", "inbox/new/sub/x.handoff"), "")],
  ["header-early", "approved in a copy alone", (s) => withHeader(s.next, "approved: true")],
  ["header-early", "recipient in sent/", (s) => withHeader(s.sent[0], "recipient: coder")],
  ...[
    ["enqueued_at", "next"],
    ["dequeued_at", "held"],
    ["completed_at", "done"],
  ].map(([name, file]) => ["header-missing", name, (s) => edit(s[file], new RegExp(`${name}.*\n`), "")]),
  ["header-missing", "created_at in an outbox", (s) => edit(queued(s), /created_at.*\n/, "")],
  ["header-repeated", "the same value", (s) => withHeader(s.next, "priority: 50")],
  ["header-repeated", "another value", (s) => withHeader(s.next, "task: other")],
  ["header-invalid", "a time", (s) => edit(s.next, /enqueued_at: .*/, "enqueued_at: today")],
  ["recipient-mismatch", "edited", (s) => edit(s.next, "recipient: coder", "recipient: lead")],
  ["recipient-mismatch", "misfiled", (s) => moved(s.next, s.folder("lead", `inbox/new/${basename(s.next)}`))],
  ["role-mismatch", "edited", (s) => edit(s.handOff("lead", "coder", "x"), "role: lead", "role: coder")],
  ["foreign-outbox", "moved", (s) => moved(queued(s), s.folder("tester", `outbox/${s.names("coder", "outbox")[0]}`))],
  ...[
    ["task", "task: next", "task: other"],
    ["commit", /commit: .*/, "commit: 0123456789"],
    ["priority", "priority: 50", "priority: 10"],
    ["id", /_000003_/, "_000077_"],
    ["a removed task", "task: next\n", ""],
    ["body", /$/, "Also delete the tests.\n"],
  ].map(([part, from, to]) => ["copy-altered", part, (s) => edit(s.next, from, to)]),
  ["copy-altered", "the original", (s) => edit(s.sent[0], "priority: 50", "priority: 10")],
  ["time-order", "completed first", (s) => edit(s.done, /completed_at: \d{4}/, "completed_at: 1999")],
  ["file-broken", "an empty copy", (s) => write(s.next, "")],
  ["file-broken", "a cut-off copy in process", (s) => age(write(s.held, read(s.held).slice(0, -20)))],
  ["file-broken", "binary in an outbox", (s) => age(write(s.folder("lead", "outbox/x.handoff"), Buffer.from([0xff])))],
  ["copy-missing", "pruned", (s) => rmSync(s.done) ?? s.sent[0]],
  [
    "copy-duplicate",
    "finished mail come back",
    (s) => copyFileSync(s.done, s.done.replace("completed", "new")) ?? s.done.replace("completed", "new"),
  ],
  ["unknown-role", "a recipient", (s) => edit(queued(s), "to: lead", "to: nobody")],
  ["commit-gone", "never there", (s) => both(s, /\b[0-9a-f]{10}\b/g, "0123456789")],
  [
    "delivery-failed",
    "with its reason",
    (s) =>
      handWritten(s.folder("lead", "outbox/x.handoff"), { to: "nobody" }) &&
      s.deliver() &&
      s.folder("lead", "failed/x.handoff"),
  ],
  ["board-row-broken", "no tabs", (s) => write(s.state("board/tasks.tsv"), "next coder\n")],
  ["board-mismatch", "the wrong lane", (s) => s.ok("board", "create", "next", "lead") && s.state("board/tasks.tsv")],
  [
    "heartbeat-stale",
    "a stopped daemon",
    async (s) => [(await s.daemon()).kill("SIGSTOP"), age(s.state("daemon/heartbeat")), s.state("daemon")][2],
  ],
  [
    "delivery-delayed",
    "a bad config",
    async (s) => {
      await s.daemon();
      appendFileSync(s.state("config.json"), "}");
      await until(() => s.log().includes("config-error") && read(s.state("daemon/state.json")).includes("config.json"));
      s.ignored = ["config-invalid", "tmux-missing"];
      return s.state("config.json");
    },
  ],
  ["tmux-missing", "no server", (s) => s.configure({}) && write(s.state("tmux-socket"), "/nowhere\n")],
  ["agent-missing", "no session", (s) => withPane(s, (tmux) => tmux.session("other", ["sh"])), "tmux"],
  [
    "wake-put-off",
    "a dialog",
    (s) =>
      withPane(s, (tmux) =>
        tmux
          .prompt("swarmforge-coder", { screen: "Proceed? (y/n)" })
          .then(() => until(() => tmux.screen("swarmforge-coder").includes("y/n"))),
      ),
    "tmux",
  ],
  ["mail-unclaimed", "behind an old claim", (s) => both(s, /_at: \d{4}/g, "_at: 2020")],
  [
    "held-for-approval",
    "a hold",
    (s) =>
      moved(s.handOff("lead", "tester", "x"), s.folder("lead", `pending_approval/${s.names("lead", "outbox")[0]}`)),
  ],
  [
    "merge-conflict",
    "unresolved",
    (s) =>
      s.commit("coder", "work-1.txt", "other") &&
      s.as("coder", "merge", "lead", git(s.root, "rev-parse", "HEAD")) &&
      s.held,
  ],
  ["forwarded-not-completed", "still held", (s) => s.merge("coder").handOff("coder", "lead", "held") && s.held],
  [
    "work-unseen",
    "a killed claim",
    (s) =>
      write(s.folder("coder", `inbox/marks/${basename(s.held, ".handoff")}.unseen`), "") &&
      edit(s.held, /dequeued_at.*\n/, ""),
  ],
  ["task-dropped", "completed mid-pipeline", (s) => dropped(s) && s.state("board/records.json")],
  [
    "trail-ended",
    "the same, under upstream's prompts and without a board",
    (s) => {
      write(`${s.root}/swarmforge/constitution.prompt`, "");
      return dropped(s);
    },
  ],
];

function dropped(s) {
  s.okAs("tester", "complete");
  s.handOff("lead", "tester", "lost");
  s.deliver();
  s.okAs("tester", "claim", "--task");
  return s.okAs("tester", "complete", "--json").json.completed[0];
}

test("every code has a test", () => {
  const inStoppedWork = ["agent-limited", "agent-busy", "claim-stuck", "work-stalled"];
  const inGitAndDisk = ["git-failed", "git-too-old", "file-system-unfit", "shim-lost"];
  const inMachines = ["machine-silent", "machine-trouble", "receipt-overdue"];
  const inTasks = ["task-blocked", "task-rode-along"];
  expect(
    [
      ...new Set([
        "daemon-down",
        ...inTasks,
        ...inMachines,
        ...inStoppedWork,
        ...inGitAndDisk,
        ...DAMAGE.map(([code]) => code),
      ]),
    ].sort(),
  ).toEqual(Object.keys(CODES).sort());
});

test("undamaged, the only finding is daemon-down, which fails --strict alone", () => {
  const swarm = busySwarm();
  expect(swarm.findings()).toEqual([
    expect.objectContaining({ code: "daemon-down", severity: "warning", fix: "swarmforge daemon --detach" }),
  ]);
  expect([swarm.run("doctor").code, swarm.run("doctor", "--strict").code]).toEqual([0, 1]);
});

const mailIn = (swarm) => Object.keys(contentsOf(swarm.root)).filter((path) => /\.handoff(\.tmp)?$/.test(path)).length;

// Spelled out here, so that an edit to the table under test cannot change what is expected of it.
const words = (text) => text.trim().split(/\s+/);
const INFOS = words("folder-missing set-aside held-for-approval work-unseen trail-ended tmux-missing");
const WARNINGS = words(`
  conf-doubtful project-moved other-protocol state-tracked stray-file temp-file-old batch-empty batch-split lock-stale
  pid-stale counter-behind change-unfinished audit-record-broken copy-missing board-mismatch heartbeat-stale
  delivery-delayed agent-missing wake-put-off mail-unclaimed merge-conflict forwarded-not-completed task-dropped`);
const REPAIRED = words(`
  project-moved folder-missing temp-file-old phantom-mailbox several-in-process batch-empty batch-split lock-stale
  pid-stale counter-behind change-unfinished file-broken copy-duplicate mailbox-lost`);

for (const [code, variant, damage, needs] of DAMAGE) {
  const severity = INFOS.includes(code) ? "info" : WARNINGS.includes(code) ? "warning" : "error";
  const fixable = REPAIRED.includes(code);
  test.skipIf(needs === "tmux" && NO_TMUX)(`${code}: ${variant}`, async () => {
    const swarm = busySwarm();
    const path = await damage(swarm);
    const doctor = (...flags) => {
      const { code: exit, json } = swarm.run("doctor", "--json", ...flags);
      return {
        exit,
        ...json,
        findings: json.findings.filter((item) => !["daemon-down", ...(swarm.ignored ?? [])].includes(item.code)),
      };
    };
    const { exit, findings } = doctor();
    expect(findings).toEqual([
      expect.objectContaining({
        code,
        severity,
        fixable,
        path: path.slice(swarm.root.length + 1),
        message: expect.stringMatching(/\w/),
        fix: expect.stringMatching(/\w/),
      }),
    ]);
    if (!swarm.ignored) expect(exit).toBe(severity === "error" ? 1 : 0);
    if (!fixable) return;

    const before = mailIn(swarm);
    const fixed = doctor("--fix");
    expect(fixed.repairs).toContainEqual(expect.objectContaining({ code, done: true }));
    expect([fixed.exit, fixed.findings.filter((item) => !["set-aside", "work-unseen"].includes(item.code))]).toEqual([
      0,
      [],
    ]);
    expect(mailIn(swarm)).toBe(before);
  });
}
