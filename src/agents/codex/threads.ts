// Follows the conversations on a worker's server, and reports their state to its desk.
import type { Desk, HookReport } from "../../store/desk.ts";
import type { AppServer, Notice, Thread, ThreadStatus } from "./app-server.ts";
import { factsIn } from "./desk-files.ts";

function stateOf({ type, activeFlags = [] }: ThreadStatus): HookReport["state"] {
  if (type === "active") return activeFlags.length > 0 ? "asking" : "busy";
  return type === "systemError" ? "limited" : "idle";
}

export class Threads {
  /** The loaded conversations, with the one that a person last opened or spoke in at the end. */
  private readonly loaded = new Map<string, Thread>();
  /** Subagents' threads, and those that Codex uses for titles. */
  private readonly others = new Set<string>();

  constructor(
    private readonly server: AppServer,
    private readonly desk: Desk,
  ) {}

  /** The server does not say which thread the TUI shows, so that is known only while there is just one. */
  get shown(): string | undefined {
    return this.loaded.size === 1 ? [...this.loaded.keys()][0] : undefined;
  }

  async addLoaded(): Promise<void> {
    const { data } = await this.server.call<{ data: string[] }>("thread/loaded/list", {});
    for (const id of data) await this.add(id);
  }

  async follow({ method, params = {} }: Notice): Promise<void> {
    const id = params.thread?.id ?? params.threadId;
    if (id === undefined) return;
    if (method === "thread/closed" || params.status?.type === "notLoaded") {
      this.loaded.delete(id);
      this.others.delete(id);
    } else if (method === "thread/started" || method === "thread/status/changed") {
      await this.add(id);
      const thread = this.loaded.get(id);
      if (!thread || !params.status) return;
      thread.status = params.status;
      if (thread.status.type === "active" && this.loaded.delete(id)) this.loaded.set(id, thread);
      this.report(thread.status.type === "idle" && (await this.endsInPlan(id)) ? "asking" : undefined);
    }
  }

  report(state?: HookReport["state"]): void {
    const thread = [...this.loaded.values()].at(-1);
    if (!thread) return;
    // A thread that has had no turn cannot be resumed.
    const hasHadTurn = thread.preview !== "" || thread.status.type === "active";
    this.desk.setReport(state ?? stateOf(thread.status), hasHadTurn ? thread.id : undefined);
  }

  /** The TUI then asks whether to implement it, unknown to the server. A wake left for the turn's end must wait. */
  private async endsInPlan(threadId: string): Promise<boolean> {
    const page = await this.server
      .call<{ data: { item: { type: string } }[] }>("thread/items/list", { threadId, limit: 2, sortDirection: "desc" })
      .catch(() => undefined);
    return page?.data.some(({ item }) => item.type === "plan") ?? false;
  }

  private async add(threadId: string): Promise<void> {
    if (this.loaded.has(threadId) || this.others.has(threadId)) return;
    const { thread } = await this.server.call<{ thread: Thread }>("thread/read", { threadId });
    if (thread.ephemeral || thread.parentThreadId) return void this.others.add(threadId);
    // An attached TUI starts its threads in the plain sandbox, whatever the server's default.
    const permissions = factsIn(this.desk).profile;
    if (permissions) await this.server.call("thread/settings/update", { threadId, permissions });
    this.loaded.set(threadId, thread);
    this.report();
  }
}
