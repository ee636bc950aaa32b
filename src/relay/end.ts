import type { AgentWatch } from "../agents/watch.ts";
import type { Context } from "../project/context.ts";
import type { DaemonReport, RelayReport } from "../store/daemon-state.ts";

/** What the daemon gives its end of the relay. */
export interface Surroundings {
  context(): Context;
  log: { write(event: string, details?: string): void };
  watch: Pick<AgentWatch, "records" | "hasLooked">;
  report(): DaemonReport;
  /** Asks for a turn at once. */
  ring(): void;
  /** Has the waker look at once. */
  wake(): void;
}

/** The home's end, or another machine's. It has its turns as the daemon's services do. */
export interface RelayEnd {
  watched(): string[];
  turn(): Promise<void>;
  isAtRest?(): boolean;
  dueAt(): number | undefined;
  report(): RelayReport;
  finish(): Promise<void>;
}
