import { nameOf } from "../../system/fs/paths.ts";
import type { Adapter } from "../adapter.ts";

export const opencode: Adapter = {
  name: "opencode",
  runsAs: (program) => nameOf(program) === "opencode",
  read: () => ({ state: "unknown" }),
  launch: ({ args }) => ({ command: ["opencode", ...args] }),
};
