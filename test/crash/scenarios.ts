// Each operation that writes: the state before it, the operation, and what must come of it once it has finished.

import { copyFileSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { approve } from "../../src/app/operator/approve.ts";
import { editCard } from "../../src/app/operator/board.ts";
import { reject } from "../../src/app/operator/reject.ts";
import { release } from "../../src/app/operator/release.ts";
import { retry } from "../../src/app/operator/retry.ts";
import { task } from "../../src/app/operator/task.ts";
import { withdraw } from "../../src/app/operator/withdraw.ts";
import { restoreMailbox } from "../../src/doctor/repairs/redeliver.ts";
import { changeRoles } from "../../src/install/change-roles.ts";
import { install, uninstall } from "../../src/install/drop-in.ts";
import { init } from "../../src/install/init.ts";
import { assembleProject } from "../../src/project/project.ts";
import { keptFor, openToAll } from "../../src/queue/pool/away.ts";
import { withQueue } from "../../src/store/locks.ts";
import { isMailboxLost, shieldFromGit } from "../../src/store/shield.ts";
import { listNames } from "../../src/system/fs/read.ts";
import { unlessRefused } from "../support/in-process.ts";
import { git } from "../support/program.ts";
import { edit, read, write } from "../support/scratch.ts";
import { handWritten } from "../support/swarm.ts";
import { RELAY_SCENARIOS } from "./relay-scenarios.ts";
import { TASK_SCENARIOS } from "./task-scenarios.ts";

export const DEFAULT_ROLES = ["specifier", "coder", "tester:batch"];

function gitMail(queue, from, to, task) {
  const headers = { id: task, from, to, priority: 50, type: "git_handoff", role: from, task, commit: "0123456789" };
  return handWritten(queue.mailbox(from).file("outbox", `50_from_${from}_to_${to.replace(",", "_")}.handoff`), headers);
}

const card = (queue, name, lane, text) => editCard(queue.caller, { do: "create", name, lane, text });

async function waiting(queue, role, ...messages) {
  for (const message of messages) await queue.note("specifier", role, message);
  await queue.deliver();
}

async function holding(queue, role, ...messages) {
  await waiting(queue, role, ...messages);
  await queue.claim(role);
}

/** The specifier has done task `t`, and its handoff is held. */
async function held(queue) {
  await task(queue.context, { name: "t" });
  await queue.deliver();
  await queue.claim("specifier");
  await queue.complete("specifier");
  gitMail(queue, "specifier", "coder", "t");
  await queue.deliver();
}

async function readyToSend(queue) {
  await card(queue, "t", "tester");
  await holding(queue, "tester", "inbound");
  queue.swarm.commit("tester");
}

const send = (queue) => queue.submit("tester", { to: "last", task: "t" });
const MANAGED = {
  roles: ["specifier", "coder", "tester", "last"],
  options: { git: true, propagation: { tester: "back-all" } },
};

const SCRIPTS = ["swarm_handoff.sh", "handoffd.bb"];
const scriptFolders = ({ root }) => [`${root}/swarmforge/scripts`, `${root}/.worktrees/coder/swarmforge/scripts`];
const withScripts = (queue) =>
  scriptFolders(queue).flatMap((folder) =>
    SCRIPTS.map((name) => write(`${folder}/${name}`, `original ${name}`, 0o755)),
  );
const scriptsNow = (queue) => ({
  scripts: scriptFolders(queue).flatMap((folder) =>
    readdirSync(folder)
      .filter((name) => !name.startsWith("."))
      .sort()
      .map((name) => `${read(`${folder}/${name}`)} ${statSync(`${folder}/${name}`).mode.toString(8)}`),
  ),
});
const ORIGINALS = {
  scripts: [1, 2].flatMap(() => ["original handoffd.bb 100755", "original swarm_handoff.sh 100755"]),
};

const shieldsOf = ({ project }) =>
  project.mailboxes.flatMap(({ top, worktree }) => [`${top}/.git`, `${worktree}/.swarmforge/.git`]);

/** What `doctor --fix` does, without its pause before a second look. */
function restoreIfLost(queue) {
  const { project, worker } = queue.as("tester");
  if (isMailboxLost(project, worker)) restoreMailbox(project, worker);
}

const REJECTED = { elsewhere: ["t"], cards: ["t specifier 1"], rejections: ["specifier t (rejected)"] };

const POOL = { roles: ["specifier", "coder:3"] };
const MERGE_ONLY = {
  id: "m",
  from: "specifier",
  to: "coder",
  type: "git_handoff",
  task: "m",
  "non-forwarding": "true",
  approved: "true",
};
const forEachWorker = (queue) =>
  handWritten(queue.mailbox("specifier").file("outbox", "50_from_specifier_to_coder.handoff"), MERGE_ONLY);

/** With history, work in hand and a copy of its own to merge. */
async function leaving(queue, worker) {
  await waiting(queue, "coder", "a", "b", "c");
  await queue.claim(worker);
  await queue.complete(worker);
  forEachWorker(queue);
  await queue.deliver();
  const rows = queue.project.rows.filter(({ name }) => name !== worker);
  // Its worktree is removed afterwards by calls that are not modelled, and has no mail by then.
  queue.change = () =>
    withQueue(queue.root, () => {
      queue.open();
      if (queue.as(worker).worker) changeRoles(queue.project, assembleProject(queue.root, rows, {}, {}), new Map());
    });
}

const REMOVAL = {
  ...POOL,
  act: (queue) => queue.change(),
  rerun: (queue) => queue.change(),
  outcome: { coder: ["a", "b", "c", "m", "m"], elsewhere: ["withdrawn"] },
};

export const SCENARIOS = {
  "claim from a pool's queue": {
    ...POOL,
    setUp: (queue) => waiting(queue, "coder", "a", "b"),
    act: (queue, onPrint) => queue.claim("coder@2", onPrint),
    outcome: { coder: ["a", "b"] },
  },
  "complete into a pool's history": {
    roles: ["specifier", "coder:2:batch"],
    setUp: (queue) => waiting(queue, "coder", "a", "b").then(() => queue.claim("coder@2")),
    act: (queue) => queue.complete("coder@2"),
    outcome: { coder: ["a", "b"] },
  },
  "a copy for each worker": {
    ...POOL,
    setUp: forEachWorker,
    act: (queue) => queue.deliver(),
    rerun: (queue) => queue.claim("coder@2"),
    outcome: { coder: ["m", "m", "m"] },
  },
  "opening a gone worker's mail to its pool": {
    ...POOL,
    setUp: async (queue) => {
      await waiting(queue, "coder", "a");
      const [{ path }] = queue.mail("coder", "inbox/new");
      renameSync(path, path.replace(".handoff", "_for_coder@2.handoff"));
    },
    act: (queue) =>
      openToAll(queue.project, queue.project.roles[1], keptFor(queue.project, queue.as("coder@2").worker).toMend),
    outcome: { coder: ["a"] },
  },
  "removing a worker": { ...REMOVAL, setUp: (queue) => leaving(queue, "coder@2") },
  "removing the worker that has the queue": { ...REMOVAL, setUp: (queue) => leaving(queue, "coder") },
  ...TASK_SCENARIOS,
  ...RELAY_SCENARIOS,
  submit: {
    act: (queue) => queue.note("specifier", "coder,tester", "m"),
    outcome: { coder: ["m"], tester: ["m"] },
  },
  "submit, challenged by the audit gate": {
    ...MANAGED,
    setUp: readyToSend,
    act: send,
    outcome: { tester: ["inbound"], cards: ["t tester"] },
  },
  "submit with reverse copies": {
    ...MANAGED,
    setUp: (queue) => readyToSend(queue).then(() => send(queue)),
    act: send,
    outcome: { specifier: ["t"], coder: ["t"], tester: ["inbound"], last: ["t"], cards: ["t last"] },
  },
  "submit that keeps its draft's prose": {
    options: { profile: "managed" },
    act: (queue) => queue.draft("coder", "type: note\nto: tester\npriority: 50\nmessage: m\n\nProse.\n"),
    observe: (queue) => {
      const drafts = queue.mailbox("coder").folder("drafts");
      const kept = listNames(drafts).filter((name) => name.endsWith(".txt"));
      // A draft kept for a handoff that never went does no harm.
      return queue.mail("coder", "sent").length > 0
        ? { kept: kept.map((name) => read(`${drafts}/${name}`).slice(-7)) }
        : {};
    },
    outcome: { tester: ["m"], kept: ["Prose.\n"] },
  },
  "submit that reminds of uncommitted work": {
    options: { git: true },
    setUp: (queue) => holding(queue, "coder", "m"),
    act: (queue) => {
      write(`${queue.mailbox("coder").worktree}/forgotten`, "");
      return unlessRefused(() => queue.submit("coder", { to: "tester", task: "t" }));
    },
    outcome: { coder: ["m"] },
  },
  "shielding an older tree": {
    options: { git: true },
    setUp: async (queue) => {
      await waiting(queue, "coder", "m");
      for (const folder of [...shieldsOf(queue), `${queue.root}/.swarmforge/mailboxes`])
        rmSync(folder, { recursive: true });
    },
    act: (queue) => shieldFromGit(queue.project),
    observe: (queue) => ({
      bare: [...new Set(shieldsOf(queue).map((folder) => git(folder, "config", "--local", "core.bare")))],
    }),
    outcome: { coder: ["m"], bare: ["true"] },
  },
  "delivering lost mail again": {
    options: { git: true },
    startsWithErrors: true,
    setUp: async (queue) => {
      await card(queue, "t", "coder");
      queue.swarm.handOff("coder", "tester", "t");
      await queue.deliver();
      rmSync(queue.mailbox("tester").top, { recursive: true });
    },
    act: restoreIfLost,
    rerun: restoreIfLost,
    outcome: { tester: ["t"], cards: ["t tester"] },
  },
  "taking in a stranded mailbox": {
    startsWithErrors: true,
    setUp: async (queue) => {
      const { worktree } = queue.mailbox("coder");
      await waiting(queue, "coder", "a", "b");
      mkdirSync(`${worktree}.mailbox`);
      renameSync(`${worktree}/.swarmforge`, `${worktree}.mailbox/.swarmforge`);
      await waiting(queue, "coder", "c");
    },
    act: (queue) => init(queue.caller, { roles: [] }),
    rerun: (queue) => init(queue.caller, { roles: [] }),
    outcome: { coder: ["a", "b", "c"] },
  },
  "fan-out": {
    setUp: async (queue) => {
      await queue.note("specifier", "coder,tester", "a");
      await queue.note("coder", "specifier,tester", "b");
    },
    act: (queue) => queue.deliver(),
    // The batch role takes its copy before the daemon is back, so only history shows that it has one.
    rerun: (queue) => queue.claim("tester"),
    outcome: { specifier: ["b"], coder: ["a"], tester: ["a", "b"] },
  },
  "delivery with a board move": {
    setUp: (queue) => card(queue, "t", "coder").then(() => gitMail(queue, "coder", "tester,specifier", "t")),
    act: (queue) => queue.deliver(),
    outcome: { specifier: ["t"], tester: ["t"], cards: ["t tester"] },
  },
  "failing a file": {
    startsWithErrors: true,
    setUp: (queue) => gitMail(queue, "coder", "tester,nobody", "t"),
    act: (queue) => queue.deliver(),
    rerun: async (queue) => {
      await queue.deliver();
      queue.reason = read(`${queue.mail("coder", "failed")[0].path}.error`);
      await withdraw(queue.context, "t");
    },
    observe: ({ reason }) => ({ reason }),
    outcome: { elsewhere: ["withdrawn"], reason: "unknown recipient nobody\n" },
  },
  hold: {
    setUp: (queue) => gitMail(queue, "specifier", "coder", "t"),
    act: (queue) => queue.deliver(),
    outcome: { coder: ["t"] },
  },
  approve: {
    setUp: held,
    act: (queue) => approve(queue.context, ["t"]),
    outcome: { specifier: ["t"], coder: ["t"], cards: ["t coder"] },
  },
  reject: {
    options: { profile: "managed" },
    countsAudits: true,
    setUp: held,
    act: (queue) => reject(queue.context, "t", "again"),
    outcome: { ...REJECTED, specifier: ["t"] },
  },
  "reject behind other work": {
    countsAudits: true,
    setUp: (queue) => held(queue).then(() => holding(queue, "specifier", "other")),
    act: (queue) => reject(queue.context, "t", "again"),
    outcome: { ...REJECTED, specifier: ["other", "t"] },
  },
  "claim a task": {
    setUp: (queue) => waiting(queue, "coder", "a", "b"),
    act: (queue, onPrint) => queue.claim("coder", onPrint),
    outcome: { coder: ["a", "b"] },
  },
  "claim a batch": {
    setUp: (queue) => waiting(queue, "tester", "a", "b", "c"),
    act: (queue, onPrint) => queue.claim("tester", onPrint),
    outcome: { tester: ["a", "b", "c"] },
  },
  "complete a task and claim the next": {
    setUp: (queue) => holding(queue, "coder", "a", "b"),
    act: (queue, onPrint) => queue.complete("coder", onPrint),
    outcome: { coder: ["a", "b"] },
  },
  "complete a batch": {
    setUp: (queue) => holding(queue, "tester", "a", "b", "c"),
    act: (queue) => queue.complete("tester"),
    outcome: { tester: ["a", "b", "c"] },
  },
  task: {
    act: (queue) => task(queue.context, { name: "t", text: "text" }),
    outcome: { specifier: ["t"], cards: ["t specifier"] },
  },
  "board create": {
    act: (queue) => card(queue, "t", "coder", "text"),
    outcome: { cards: ["t coder"] },
  },
  "board move": {
    setUp: (queue) => card(queue, "a", "coder").then(() => card(queue, "b", "coder")),
    act: (queue) => editCard(queue.caller, { do: "move", name: "a", lane: "done" }),
    outcome: { cards: ["a done", "b coder"] },
  },
  "board delete": {
    setUp: (queue) => card(queue, "a", "coder", "a").then(() => card(queue, "b", "coder", "b")),
    act: (queue) => editCard(queue.caller, { do: "delete", name: "a" }),
    outcome: { cards: ["b coder"] },
  },
  retry: {
    startsWithErrors: true,
    setUp: async (queue) => {
      await waiting(queue, "coder,tester", "m");
      const [sent, copy] = [queue.mail("specifier", "sent")[0].path, queue.mail("tester", "inbox/new")[0].path];
      renameSync(copy, `${queue.root}/lost`);
      renameSync(sent, sent.replace("/sent/", "/failed/"));
      write(`${sent.replace("/sent/", "/failed/")}.error`, "tmux send text failed\n");
    },
    act: (queue) => retry(queue.context, undefined),
    rerun: (queue) => retry(queue.context, undefined),
    outcome: { coder: ["m"], tester: ["m"] },
  },
  release: {
    setUp: (queue) => holding(queue, "tester", "a", "b"),
    act: (queue) => release(queue.as("tester")),
    outcome: { tester: ["a", "b"] },
  },
  withdraw: {
    setUp: (queue) => waiting(queue, "coder,tester", "m"),
    act: (queue) => withdraw(queue.context, "000001"),
    outcome: { elsewhere: ["withdrawn", "withdrawn"] },
  },
  "doctor --fix": {
    startsWithErrors: true,
    setUp: async (queue) => {
      await holding(queue, "coder", "a", "b", "c", "d", "e");
      const [b, c, d, e] = queue.mail("coder", "inbox/new").map(({ path }) => path);
      renameSync(edit(b, "\n\n", "\ndequeued_at: 2999-01-01T00:00:00Z\n\n"), b.replace("/new/", "/in_process/"));
      write(c, "");
      copyFileSync(d, d.replace(".handoff", "~0002.handoff"));
      mkdirSync(`${queue.mailbox("coder").worktree}/src/.swarmforge/handoffs/inbox/new`, { recursive: true });
      renameSync(e, e.replace("/.swarmforge/", "/src/.swarmforge/"));
    },
    act: (queue) => queue.doctor("fix"),
    rerun: (queue) => queue.doctor("fix"),
    outcome: { coder: ["a", "b", "c", "d", "e"] },
  },
  install: {
    // Half installed is a state that doctor must report.
    startsWithErrors: true,
    setUp: withScripts,
    act: (queue) => install(queue.caller, undefined, false),
    rerun: (queue) => install(queue.caller, undefined, false).then(() => uninstall(queue.caller, false)),
    observe: scriptsNow,
    outcome: ORIGINALS,
  },
  uninstall: {
    startsWithErrors: true,
    setUp: (queue) => withScripts(queue) && install(queue.caller, undefined, false),
    act: (queue) => uninstall(queue.caller, false),
    rerun: (queue) => uninstall(queue.caller, false),
    observe: scriptsNow,
    outcome: ORIGINALS,
  },
};
