import { nameOf } from "../../system/fs/paths.ts";
import type { Adapter } from "../adapter.ts";

export const claude: Adapter = {
  name: "claude",
  runsAs: (program) => nameOf(program) === "claude",
  read: () => ({ state: "unknown" }),
  launch: ({ args }) => ({ command: ["claude", ...args] }),
};
