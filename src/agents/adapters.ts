import type { Context } from "../project/context.ts";
import type { Adapter } from "./adapter.ts";
import { TmuxAdapter } from "./tmux/adapter.ts";

export function adapterFor(context: Context): Adapter {
  return new TmuxAdapter(context);
}
