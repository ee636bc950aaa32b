import type { LaunchRequest } from "../adapter.ts";

/**
 * The source of a plugin for the TUI, since only the TUI knows which session it shows. Its home screen shows none, and
 * then nothing listens: a typed wake starts one, with the agent and the model that the TUI has chosen.
 */
export function wakePlugin({ hookCommand }: LaunchRequest): string {
  const commands = Object.fromEntries(["report", "wait"].map((event) => [event, hookCommand(event)]));
  return `// Written by swarmforge up. It reports the state of the session on the screen, and passes wakes to it.
import { execFile } from "node:child_process";

const COMMANDS = ${JSON.stringify(commands)};

function hook(event, payload, signal) {
  const [program, ...args] = COMMANDS[event];
  return new Promise((resolve) => {
    const child = execFile(program, args, { signal }, (error, stdout) => resolve(error ? "" : stdout));
    child.stdin.on("error", () => {}).end(JSON.stringify(payload));
  });
}

async function tui(api) {
  let reports = Promise.resolve();
  let reported, failed, listener;

  // The session on the screen, unless it is a subagent's, and the last message that it was sent.
  function shown() {
    const { name, params } = api.route.current;
    const session = name === "session" && api.state.session.get(params.sessionID);
    if (!session || session.parentID) return undefined;
    return api.state.session.messages(session.id).findLast(({ role }) => role === "user");
  }

  function report(session, status) {
    if (status !== "idle") failed = undefined;
    const state = status !== "idle" ? "busy" : failed === session ? "limited" : "idle";
    if (reported === session + state) return;
    reported = session + state;
    reports = reports.then(() => hook("report", { state, session }));
  }

  async function listen() {
    listener = new AbortController();
    const text = await hook("wait", {}, listener.signal);
    const last = shown();
    if (text && last) {
      const { sessionID, agent, model } = last;
      const prompt = { sessionID, agent, model, variant: model.variant, parts: [{ type: "text", text }] };
      await api.client.session.promptAsync(prompt).catch(() => {});
    } else await new Promise((resolve) => setTimeout(resolve, 2000).unref());
    listener = undefined;
  }

  api.event.on("session.status", ({ properties: { sessionID, status } }) => {
    if (sessionID === shown()?.sessionID) report(sessionID, status.type);
  });
  api.event.on("session.error", ({ properties: { sessionID, error } }) => {
    if (sessionID === shown()?.sessionID && error?.name !== "MessageAbortedError") failed = sessionID;
  });
  // No event tells when the TUI turns to another session.
  const timer = setInterval(() => {
    const session = shown()?.sessionID;
    if (!session) return listener?.abort();
    if (!reported?.startsWith(session)) report(session, api.state.session.status(session)?.type ?? "idle");
    if (!listener) listen();
  }, 100);
  api.lifecycle.onDispose(() => {
    clearInterval(timer);
    listener?.abort();
  });
}

export default { id: "swarmforge", tui };
`;
}
