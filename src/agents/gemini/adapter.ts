import { nameOf } from "../../system/fs/paths.ts";
import type { Adapter } from "../adapter.ts";

export const gemini: Adapter = {
  name: "gemini",
  runsAs: (program) => nameOf(program) === "gemini",
  read: () => ({ state: "unknown" }),
  launch: ({ args }) => ({ command: ["gemini", ...args] }),
};
