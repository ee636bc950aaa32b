import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { ENV, exec, git, launch, succeeded } from "../support/program.ts";
import { read, until, write } from "../support/scratch.ts";
import { NO_TMUX, Tmux } from "../support/tmux.ts";
import { launchFolders, upstreamProject } from "../support/upstream.ts";

const AGENT = `${import.meta.dir}/../support/scripted-agent.ts`;

/** Installs, then starts the swarm as upstream's launcher does. Each row is `role [mode] [propagation]`. */
async function launchSwarm(generation, rows) {
  const roles = rows.map((row) => row.split(" ")[0]);
  const directive = generation === "july" ? "window" : "window-invisible";
  const conf = rows.map(
    (row, index) =>
      `${directive} ${roles[index]} codex ${index === 0 ? "master" : roles[index]}${row.slice(roles[index].length)}\n`,
  );
  const swarm = upstreamProject(generation, conf.join(""));
  swarm.ok("install");
  launchFolders(swarm);
  // No wake is repeated within the test's time, so a lost one shows as a stall.
  swarm.configure({ ...JSON.parse(read(swarm.state("config.json"))), wake: { retrySeconds: 300, pauseMs: 20 } });
  const tmux = new Tmux(swarm);
  const transcript = write(`${tmux.folder}/transcript`, "");
  const script = (name, ...args) =>
    succeeded(exec([`${swarm.root}/swarmforge/scripts/${name}`, ...args], { cwd: "/" })).out;

  const startAgent = async (role) => {
    const next = roles[roles.indexOf(role) + 1] ?? (generation === "july" ? "" : roles.slice(0, -1).join());
    const env = { ...ENV, SWARMFORGE_ROLE: role, PATH: `${swarm.worktree(role)}/swarmforge/scripts:${ENV.PATH}` };
    const clashes = roles.indexOf(role) < 2 ? ["clashes"] : [];
    tmux.session(
      `swarmforge-${role}`,
      [
        "env",
        ...Object.entries(env).map((pair) => pair.join("=")),
        process.execPath,
        AGENT,
        transcript,
        next,
        ...clashes,
      ],
      swarm.worktree(role),
    );
    await until(() => read(transcript).includes(`${role} is ready`));
  };
  // The second role has work of its own in the file that the first one writes.
  swarm.commit(roles[1], "shared.txt", "already here\n");
  const daemon = launch([`${swarm.root}/swarmforge/scripts/handoffd.bb`, swarm.root]);
  await until(() => existsSync(swarm.state("daemon/handoffd.pid")));
  const waitFor = (condition) =>
    until(condition, 90_000).catch((error) =>
      Promise.reject(new Error(`${error.message}\n${swarm.run("status").out}\n${read(transcript)}`)),
    );
  return { swarm, roles, script, startAgent, transcript, daemon, waitFor };
}

function isQuiet(swarm, roles) {
  return ["outbox", "inbox/new", "inbox/in_process"].every((folder) =>
    roles.every((role) => swarm.files(role, folder).length === 0),
  );
}

test.skipIf(NO_TMUX).each([
  [2, ["specifier", "coder batch"]],
  [4, ["specifier", "coder", "refactorer task back-one", "architect batch"]],
  [6, ["specifier", "coder", "cleaner batch back-one", "architect batch back-all", "hardener", "QA batch"]],
])(
  "a %d-role September pipeline takes two tasks through hold, reject, approve, batch and conflict to done",
  async (_, rows) => {
    const { swarm, roles, script, startAgent, transcript, daemon, waitFor } = await launchSwarm("september", rows);
    const batcher = roles[rows.findIndex((row) => row.includes("batch"))];
    for (const role of roles) if (role !== batcher) await startAgent(role);
    for (const task of ["login", "search"]) swarm.ok("task", task);

    const nextHeld = () => waitFor(() => swarm.names("specifier", "pending_approval")[0]);
    swarm.ok("reject", await nextHeld(), "--comment", "Add an example.");
    for (const _task of [1, 2]) swarm.ok("approve", await nextHeld());
    // Its agent starts late, so that both tasks wait for it and make one batch.
    await waitFor(() => swarm.files(batcher, "inbox/new").length === 2);
    await startAgent(batcher);

    await waitFor(() => /^login\tdone\t.*\nsearch\tdone\t/.test(script("pack_board.sh", "list", "--root", swarm.root)));
    await waitFor(() => isQuiet(swarm, roles));
    script("stop_handoff_daemon.sh", swarm.root);
    expect((await daemon.done).code).toBe(0);
    for (const token of ["MERGE_CONFLICT", "COUNT: 2", "AUDIT_REQUIRED", "MAIL_WAITING", "COMMENT: Add an example."])
      expect(read(transcript)).toContain(token);
    expect(read(transcript)).not.toMatch(/HANDOFF INVALID|upstream's/);
    expect(git(swarm.root, "show", "HEAD:specifier-login.txt")).toBe("1 Add an example.");
    for (const role of roles) expect(git(swarm.root, "ls-files")).toContain(`${role}-login.txt`);
    expect(swarm.faults()).toEqual([]);
  },
);

test.skipIf(NO_TMUX)(
  "a July pipeline runs on its own prompts: the payload's last line merges, and complete hands out the next task",
  async () => {
    const { swarm, roles, startAgent, transcript, waitFor } = await launchSwarm("july", [
      "specifier",
      "coder",
      "architect batch",
    ]);
    for (const task of ["login", "search"]) swarm.ok("task", task);
    await waitFor(() => swarm.files("specifier", "inbox/new").length === 2);
    for (const role of roles) await startAgent(role);
    await waitFor(() => swarm.files("architect", "inbox/completed").length === 2 && isQuiet(swarm, roles));
    expect(read(transcript)).toMatch(/coder\$ merge_and_process specifier [0-9a-f]{10}\n/);
    expect(read(transcript)).toMatch(/COMPLETED: .*\nTASK: /);
    expect(git(swarm.worktree("architect"), "ls-files")).toContain("coder-search.txt");
    expect(read(transcript)).not.toMatch(/^(FIRST|THEN|CARD):/m);
    // This architect hands nothing back, so its tasks never reach the root.
    expect(swarm.faults().map(({ code }) => code)).toEqual(["task-dropped", "task-dropped"]);
  },
);
