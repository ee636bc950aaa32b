import type { ReceiveMode } from "../protocol/formats/roles-tsv.ts";
import { usageError } from "../system/failure.ts";
import type { Flag } from "./command.ts";

export const MODE_FLAGS = {
  task: { type: "boolean", description: "One handoff, whatever the role's mode" },
  batch: { type: "boolean", description: "A batch, whatever the role's mode" },
} as const satisfies Record<string, Flag>;

export function forcedMode(flags: { task?: boolean; batch?: boolean }): ReceiveMode | undefined {
  if (flags.task && flags.batch) throw usageError("Give --task or --batch, not both.");
  return flags.task ? "task" : flags.batch ? "batch" : undefined;
}
