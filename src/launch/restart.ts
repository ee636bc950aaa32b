import type { WorkerContext } from "../project/context.ts";
import { tmuxSocketOf } from "../project/project.ts";
import { Desk } from "../store/desk.ts";
import { errorMessage } from "../system/failure.ts";
import { endProcesses, lastWords, launchedPane, startAgent, withLaunchLock } from "./agent-process.ts";
import { ensureServer, environmentToHandOver, isPrivateSocket } from "./server.ts";

const FAILURES_BEFORE_GIVING_UP = 5;

/**
 * Starts an agent that has ended again, with the command that `up` recorded rather than what the conf now says.
 * `failures` counts this end and the quick ones before it.
 */
export function restartAgent(context: WorkerContext, failures: number): Promise<"needless" | "restarted" | "gave-up"> {
  const { project, env, worker } = context;
  const { root } = project;
  const desk = Desk.of(root, worker.name);
  const restart = async (): Promise<"needless" | "restarted" | "gave-up"> => {
    // `up` or `down` may have run since the agent was missed.
    const [record, socket] = [desk.launch(root), tmuxSocketOf(project)];
    if (!record?.isUp || record.gaveUp || !socket || !isPrivateSocket(socket, root, env)) return "needless";
    const server = { socket, env: environmentToHandOver(env) };
    const panes = await ensureServer(server).catch((error) => {
      if (failures >= FAILURES_BEFORE_GIVING_UP) desk.recordLaunch({ ...record, gaveUp: [errorMessage(error)] });
      throw error;
    });
    const pane = launchedPane(panes, root, worker.name);
    if (pane && !pane.dead) return "needless";
    if (failures >= FAILURES_BEFORE_GIVING_UP) {
      desk.recordLaunch({ ...record, gaveUp: await lastWords(server, pane) });
      await endProcesses(desk, pane);
      return "gave-up";
    }
    await startAgent(server, panes, worker, record, desk.report()?.conversation);
    return "restarted";
  };
  return withLaunchLock(root, restart, context.signal);
}
