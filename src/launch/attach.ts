import { spawnSync } from "node:child_process";
import { AgentWatch } from "../agents/watch.ts";
import { refuseLent, workerNamed } from "../project/acting-worker.ts";
import type { Context } from "../project/context.ts";
import { tmuxSocketOf } from "../project/project.ts";
import { Failure } from "../system/failure.ts";
import { sessionName } from "../system/tmux.ts";

/** Without a `name`, an agent that is waiting for a person, or else the first that is there. Gives tmux's exit code. */
export async function attach(context: Context, name: string | undefined): Promise<number> {
  const { project, env } = context;
  const workers = name === undefined ? project.workers.filter(({ machine }) => !machine) : [workerNamed(project, name)];
  workers.forEach(refuseLent);
  const sightings = project.movedFrom === undefined ? await new AgentWatch({}, false).look(context, workers) : [];
  const chosen =
    sightings.find(({ record }) => record.state === "asking") ?? sightings.find(({ target }) => target) ?? sightings[0];
  const socket = tmuxSocketOf(project);
  // A pane whose agent has ended is still worth seeing.
  const hasPane =
    chosen?.target !== undefined || ["dead-pane", "bare-shell"].includes(chosen?.record.obstacle?.code ?? "");
  if (!chosen || !socket || !hasPane) {
    const reason = chosen?.record.obstacle?.text ?? "this project was moved or copied";
    throw new Failure(
      "environment",
      "no-session",
      `There is nothing to attach to: ${reason}. To start the agents, run: swarmforge up`,
    );
  }
  const target = chosen.target?.pane.id ?? `=${sessionName(chosen.worker.session)}:`;
  // From a pane of this very server, attaching would show the session inside itself.
  const verb = env.TMUX?.startsWith(`${socket},`) ? "switch-client" : "attach-session";
  const own = verb === "switch-client" ? env : { ...env, TMUX: "" };
  return spawnSync("tmux", ["-S", socket, verb, "-t", target], { env: own, stdio: "inherit" }).status ?? 1;
}
