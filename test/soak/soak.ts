import { loadProject } from "../../src/project/project.ts";
import { roleOf } from "../../src/protocol/formats/roles-tsv.ts";
import { ENV, launch, PROGRAM } from "../support/program.ts";
import { onCleanUp, read, until, write } from "../support/scratch.ts";
import { headersOf, makeSwarm } from "../support/swarm.ts";
import { usageOf } from "../support/usage.ts";

const ROLES = ["r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7"];
const BATCH_ROLES = ["r2", "r5"];
/** Each has one to three of these workers at any time. */
const POOLS = ["r1", "r2"];
const workersOf = (role) => (POOLS.includes(role) ? [role, `${role}@2`, `${role}@3`] : [role, role]);

/**
 * Four submitters and several claimers per role run the real program while it is killed at random, and workers are
 * added to two pools and removed from them. The daemon is killed
 * through the first half, and then left alone, so that any leak has time to show.
 */
export async function soak(count, seed) {
  const swarm = makeSwarm(ROLES.map((role) => (BATCH_ROLES.includes(role) ? `${role}:batch` : role)));
  const conf = `${swarm.root}/swarmforge/swarmforge.conf`;
  let throws = 0;
  const random = (below) => Number(Bun.hash(`${seed} ${throws++}`) % BigInt(below));
  const [commands, queued, attempted, shown, unexpected] = [new Set(), new Map(), new Map(), new Set(), []];
  const kills = { commands: 0, daemon: 0 };
  let changes = 0;

  async function run(worker, ...args) {
    const role = roleOf(worker);
    const child = Bun.spawn([...PROGRAM, ...args, "--role", worker], { cwd: swarm.root, env: ENV, stderr: "pipe" });
    commands.add(child);
    const [out, err] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
    commands.delete(child);
    if (child.signalCode) kills.commands++;
    else if (POOLS.includes(role) && err.startsWith("Unknown role")) await Bun.sleep(100);
    else if (child.exitCode !== 0 && !/^(NO_CURRENT_|The roles changed)/.test(err))
      unexpected.push(`${args[0]}: ${err}`);
    for (const [, message] of out.matchAll(/^(m\d+)$/gm)) shown.add(`${role} ${message}`);
    return out;
  }

  let daemon = await swarm.daemon();
  let [sending, claiming, atStart] = [true, true, undefined];
  onCleanUp(() => {
    [sending, claiming] = [false, false];
    for (const child of commands) child.kill("SIGKILL");
  });

  async function submitter() {
    while (sending && queued.size < count && unexpected.length === 0) {
      const message = `m${attempted.size}`;
      const to = [...new Set(Array.from({ length: 1 + random(2) }, () => ROLES[random(8)]))];
      attempted.set(message, to);
      const out = await run(
        ROLES[random(8)],
        "submit",
        "--to",
        to.join(),
        "--message",
        message,
        "--priority",
        `${random(3)}`,
      );
      if (out.startsWith("HANDOFF QUEUED")) queued.set(message, to);
    }
  }
  // It completes without looking at what claim said, as an agent whose claim was killed might.
  async function claimer(role) {
    while (claiming) {
      await run(role, "claim", "--wait", "--timeout", "0.5");
      while ((await run(role, "complete")).includes("PAYLOAD:"));
    }
  }
  async function manager() {
    while (sending) {
      const role = POOLS[random(2)];
      const mode = BATCH_ROLES.includes(role) ? " batch" : "";
      const mask = 1 + random(7);
      const lines = workersOf(role).flatMap((name, index) =>
        mask & (1 << index) ? `window ${name} none ${name}${mode}\n` : [],
      );
      write(conf, read(conf).replace(RegExp(`(^window ${role}[@ ].*\n)+`, "m"), lines.join("")));
      const { code, err } = await launch([...PROGRAM, "init"], { cwd: swarm.root }).done;
      if (code !== 0) unexpected.push(`init: ${err}`);
      changes++;
      await Bun.sleep(200 + random(600));
    }
  }
  async function killer() {
    while (sending) {
      await Bun.sleep(5 + random(60));
      [...commands][random(commands.size || 1)]?.kill("SIGKILL");
      if (queued.size > count / 2 && kills.daemon > 0) atStart ??= usageOf(daemon.pid);
      else if (random(8) === 0) {
        daemon.kill("SIGKILL");
        await daemon.done;
        kills.daemon++;
        daemon = await swarm.daemon();
      }
    }
  }

  const others = [Promise.all([killer(), manager()]), ...ROLES.flatMap(workersOf).map(claimer)];
  await Promise.all([1, 2, 3, 4].map(submitter));
  sending = false;
  await others[0];
  const { workers } = loadProject(swarm.root, {});
  const isLive = ({ name }) =>
    ["outbox", "inbox/new", "inbox/in_process"].some((folder) => swarm.files(name, folder).length > 0);
  // Twice over, since mail can move from a folder not yet looked at to one that was.
  await until(() => ![...workers, ...workers].some(isLive), 120_000);
  claiming = false;
  await Promise.all(others);
  const atEnd = usageOf(daemon.pid);

  const receipts = workers.flatMap(({ name, role }) =>
    swarm.files(name, "inbox/completed").map((path) => `${role.name} ${headersOf(path).message}`),
  );
  const received = new Set(receipts);
  // A submit that was killed may or may not have queued its handoff, but never for only some of its recipients.
  const owed = [...attempted].filter(
    ([message, to]) => queued.has(message) || to.some((role) => received.has(`${role} ${message}`)),
  );
  const copies = owed.flatMap(([message, to]) => to.map((role) => `${role} ${message}`));
  return {
    handoffs: owed.length,
    sent: copies.length,
    received: receipts.length,
    lost: copies.filter((copy) => !received.has(copy)).length,
    doubled: receipts.length - received.size,
    completedUnseen: receipts.filter((receipt) => !shown.has(receipt)).length,
    failures: [
      ...unexpected,
      ...swarm
        .findings()
        .filter(({ severity }) => severity === "error")
        .map(({ message }) => message),
    ],
    kills,
    changes,
    daemon: { atStart: atStart ?? atEnd, atEnd },
  };
}
