import type { Context } from "../project/context.ts";
import { statePath } from "../project/layout.ts";
import type { Worker } from "../project/roles.ts";
import { writeDurably } from "../system/fs/durable.ts";
import { adapterFor } from "./adapters.ts";

/** Saves each worker's scrollback for the dashboard. Without a pane to capture it does nothing. */
export async function archivePanes(context: Context, workers: Worker[]): Promise<void> {
  const adapter = adapterFor(context);
  for (const worker of workers) {
    const text = context.env.SWARMFORGE_PANE_STUB ?? (await adapter.transcript(worker));
    if (text !== undefined)
      writeDurably(`${statePath(context.project.root, "sessions")}/${worker.name}/pane.txt`, text);
  }
}
