import type { Role } from "../../project/roles.ts";
import type { ReceiveMode } from "../../protocol/formats/roles-tsv.ts";
import { RECEIVE_MODES } from "../../protocol/formats/roles-tsv.ts";
import { pathsOf } from "../../store/mail/mail.ts";
import type { Work } from "../../store/mail/work.ts";
import { describeAmbiguity } from "../../store/mail/work.ts";
import { isOneOf } from "../../text/spelling.ts";
import { stateFailure } from "../refusal.ts";

export function receiveModeOf(role: Role): ReceiveMode {
  if (isOneOf(RECEIVE_MODES, role.mode)) return role.mode;
  const advice = "Set column 7 of .swarmforge/roles.tsv to task or batch.";
  throw stateFailure("INVALID_RECEIVE_MODE", `${role.mode} for role ${role.name}`, [], advice);
}

export function soleWork(all: Work[]): Work | undefined {
  if (all.length <= 1) return all[0];
  const advice = "To keep the oldest and return the others to new/, run: swarmforge doctor --fix";
  throw stateFailure("AMBIGUOUS_TASK_STATE", describeAmbiguity(all), pathsOf(all), advice);
}

/** Upstream's refusals, by command and by the mode that was forced. */
const OTHER_SHAPE = {
  claim: {
    task: "TASK_IN_PROCESS_IS_BATCH",
    batch: "TASK_IN_PROCESS_IS_SINGLE",
    advice: "use ready_for_next.sh or done_with_current.sh.",
  },
  complete: {
    task: "CURRENT_WORK_IS_BATCH",
    batch: "CURRENT_WORK_IS_SINGLE_TASK",
    advice: "use done_with_current.sh.",
  },
};

export function refuseOtherShape(
  command: keyof typeof OTHER_SHAPE,
  inProcess: Work[],
  forced: ReceiveMode | undefined,
): void {
  const paths = inProcess.filter((work) => work.isBatch !== (forced === "batch")).map((work) => work.path);
  if (forced && paths.length > 0) throw stateFailure(OTHER_SHAPE[command][forced], OTHER_SHAPE[command].advice, paths);
}
