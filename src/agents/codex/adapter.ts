import { nameOf } from "../../system/fs/paths.ts";
import type { Adapter } from "../adapter.ts";

export const codex: Adapter = {
  name: "codex",
  runsAs: (program) => nameOf(program) === "codex",
  read: () => ({ state: "unknown" }),
  launch: ({ args }) => ({ command: ["codex", ...args] }),
};
