import { generic } from "../agents/generic/adapter.ts";
import { RECENT_OUTPUT_MS } from "../agents/tmux/pane-reader.ts";
import type { Sighting } from "../agents/watch.ts";
import { AgentWatch } from "../agents/watch.ts";
import { init } from "../install/init.ts";
import { setupDuePath } from "../install/setup-script.ts";
import type { Context, WorkerContext } from "../project/context.ts";
import { isUpstreamProject } from "../project/layout.ts";
import type { Worker } from "../project/roles.ts";
import { findNamed } from "../protocol/formats/roles-tsv.ts";
import type { ConfRow } from "../protocol/formats/swarmforge-conf.ts";
import type { AgentState } from "../protocol/wake.ts";
import { daemonInfo } from "../store/daemon-info.ts";
import { readDaemonReport } from "../store/daemon-state.ts";
import { Desk } from "../store/desk.ts";
import { currentWork } from "../store/mail/work.ts";
import { sleep, uptime } from "../system/clock.ts";
import { sha256 } from "../system/digest.ts";
import { removeDurably } from "../system/fs/durable.ts";
import { statOf } from "../system/fs/read.ts";
import type { Checkout } from "../system/git/run.ts";
import { selfCommand } from "../system/processes.ts";
import type { Pane, Server } from "../system/tmux.ts";
import { lastWords, launchedPane, startAgent, withLaunchLock } from "./agent-process.ts";
import { changesSinceLastUp, commandOf, recordSetup } from "./changes.ts";
import { detachDaemon } from "./daemon/detach.ts";
import { stopDaemon } from "./daemon/stop-daemon.ts";
import { dismissAgents } from "./down.ts";
import { furnishDesk, writeBin } from "./furnish-desk.ts";
import { preflight } from "./preflight.ts";
import { ensureServer, environmentToHandOver, handOverEnvironment, privateSocket } from "./server.ts";
import { writeUpstreamFiles } from "./upstream-files.ts";

/** How long `up` waits for agents to show their prompts. They go on starting after that. */
const START_WAIT_MS = 30_000;

export interface UpWorker {
  name: string;
  agent: string;
  session: string;
  state: AgentState;
  /** This call started it. */
  started: boolean;
  last_lines?: string[];
}

export interface Up {
  socket: string;
  daemon: number | undefined;
  /** Which one this is, unless it is the home. */
  machine?: string;
  workers: UpWorker[];
  changes: string[];
  notices: string[];
}

/** Brings the project to what its conf says. `showChange` is called before anything that has changed is run. */
export async function up(caller: Checkout, names: string[], showChange: (text: string) => void): Promise<Up> {
  const [root, env] = [caller.folder, environmentToHandOver(caller.env)];
  const rows = await preflight({ folder: root, env }, names);
  const changes = changesSinceLastUp(root, rows);
  changes.forEach(showChange);
  const server = { socket: privateSocket(root, env), env };

  const { context, started, notices, daemon } = await withLaunchLock(root, async () => {
    const { project, notices } = await init(
      { folder: root, env },
      { roles: [], tmuxSocket: server.socket, endAgents: dismissAgents },
    );
    const context = { project, env };
    recordSetup(root);
    writeBin(root);
    if (isUpstreamProject(root)) writeUpstreamFiles(context);
    const panes = await ensureServer(server);
    await handOverEnvironment(server);
    const started = new Set<string>();
    for (const row of rows) {
      const worker = findNamed(project.workers, row.name) as Worker;
      const outcome = await bringUp({ ...context, worker }, row, server, panes);
      if (outcome === "started") started.add(worker.name);
      if (outcome === "outdated")
        notices.push(
          `${worker.name} is in use, so it keeps its former command and prompt. Later, run this again, or: swarmforge down ${worker.name} && swarmforge up ${worker.name}`,
        );
    }
    return { context, started, notices, daemon: await ensureDaemon(context) };
  });

  const workers = context.project.workers.filter(({ name }) => rows.some((row) => row.name === name));
  const sightings = await afterStarting(context, workers);
  const panes = await ensureServer(server);
  const described = sightings.map(
    async ({ worker: { name, agent, session }, record: { state } }): Promise<UpWorker> => {
      const last_lines = state === "gone" ? await lastWords(server, launchedPane(panes, root, name)) : undefined;
      return { name, agent, session, state, started: started.has(name), last_lines };
    },
  );
  const machine = context.project.placement.joined?.name;
  return { socket: server.socket, daemon, machine, workers: await Promise.all(described), changes, notices };
}

/** An agent that runs is replaced only if it is out of date, and nothing of its work or a person's would be cut off. */
async function bringUp(
  context: WorkerContext,
  row: ConfRow,
  server: Server,
  panes: Pane[],
): Promise<"started" | "kept" | "outdated"> {
  const {
    project: { root },
    worker,
  } = context;
  const [desk, pane] = [Desk.of(root, worker.name), launchedPane(panes, root, worker.name)];
  const record = { root, command: commandOf(row), digest: furnishDesk(context, row.args) };
  const former = desk.launch(root);
  const isRunning = pane !== undefined && !pane.dead;
  if (isRunning && (pane.launch === record.digest || !(await isFree(context)))) {
    if (former?.digest !== record.digest || !former.isUp)
      desk.recordLaunch({ ...record, isUp: true, at: former?.at ?? 0 });
    return pane.launch === record.digest ? "kept" : "outdated";
  }
  await startAgent(server, panes, worker, record, undefined);
  removeDurably(setupDuePath(root, worker));
  return "started";
}

async function isFree(context: WorkerContext): Promise<boolean> {
  const [sighting] = await new AgentWatch({}, false).look(context, [context.worker]);
  const { state, obstacle } = sighting?.record ?? {};
  const isQuiet = Date.now() - (sighting?.target?.pane.outputAt ?? 0) >= RECENT_OUTPUT_MS;
  const isKnownIdle = state === "idle" && !obstacle && (isQuiet || sighting?.target?.occupant.adapter !== generic);
  return isKnownIdle && currentWork(context.worker).length === 0;
}

/** The daemon restarts agents, and must do so with this environment and this binary. One that has others is replaced. */
async function ensureDaemon({ project, env }: Context): Promise<number | undefined> {
  const { root } = project;
  const program = selfCommand().map((word) => `${word} ${statOf(word)?.mtimeMs}`);
  const origin = sha256(JSON.stringify([Object.entries(env).sort(), program]));
  const { running, pid } = await daemonInfo(root);
  if (running && readDaemonReport(root).origin === origin) return pid;
  if (running) await stopDaemon(root);
  return detachDaemon({ project, env: { ...env, SWARMFORGE_ORIGIN: origin } });
}

async function afterStarting(context: Context, workers: Worker[]): Promise<Sighting[]> {
  const watch = new AgentWatch({}, false);
  const { root } = context.project;
  const startOf = ({ name }: Worker): number | undefined => Desk.of(root, name).launch(root)?.at;
  const firstStarts = workers.map(startOf);
  // Agents that start together can trip over their CLI's shared files, so one failure is left to the daemon's retry.
  const isPending = ({ worker, record: { state } }: Sighting, index: number): boolean =>
    state === "starting" || (state === "gone" && startOf(worker) === firstStarts[index]);
  // Two looks in a row, as a program may show something and then fail, or open a dialog over its prompt.
  for (let [deadline, former] = [uptime() + START_WAIT_MS, ""]; ; await sleep(250)) {
    const sightings = await watch.look(context, workers);
    const states = sightings.map(({ record }) => record.state);
    if ((states.join() === former && !sightings.some(isPending)) || uptime() >= deadline) return sightings;
    former = states.join();
  }
}
