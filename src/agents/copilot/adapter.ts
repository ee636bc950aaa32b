import { nameOf } from "../../system/fs/paths.ts";
import type { Adapter } from "../adapter.ts";

export const copilot: Adapter = {
  name: "copilot",
  runsAs: (program) => nameOf(program) === "copilot",
  read: () => ({ state: "unknown" }),
  launch: ({ args }) => ({ command: ["copilot", ...args] }),
};
