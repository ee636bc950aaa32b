import type { Context } from "../../project/context.ts";
import { rootCheckout } from "../../project/context.ts";
import { header } from "../../protocol/handoff.ts";
import { approveHeld, findHeld } from "../../queue/approval/holds.ts";
import type { Stowaway } from "../../queue/approval/stowaways.ts";
import { afterPassing, stowawayRefusal, stowawaysIn } from "../../queue/approval/stowaways.ts";
import { recordSteps } from "../../queue/tasks/steps.ts";
import { withQueue } from "../../store/locks.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { readTasks } from "../../store/tasks.ts";
import type { Environment } from "../../system/child.ts";
import { Failure } from "../../system/failure.ts";
import { quoted } from "../../text/wording.ts";
import type { Answer } from "../answer.ts";
import { optionalLine } from "../answer.ts";
import { daemonNotice } from "../daemon-notice.ts";

/** An agent must not pass its own work. */
export function refuseAgent(env: Environment): void {
  if (!env.SWARMFORGE_ROLE?.trim()) return;
  const message =
    "Nothing was approved: only the operator may approve, and SWARMFORGE_ROLE is set here. If you are an agent, stop and wait for the operator.";
  throw new Failure("refused", "operator-only", message);
}

/** Approves all of them, or none. */
export async function approve(context: Context, ids: string[], anyway: boolean = false): Promise<Answer> {
  const { project } = context;
  const { root } = project;
  refuseAgent(context.env);
  const findAll = (queries: string[]): Mail[] => [
    ...new Map(queries.map((query) => findHeld(project, query)).map((mail) => [mail.path, mail])).values(),
  ];
  const chosen = await withQueue(root, () => findAll(ids), context);
  const known = readTasks(root);
  const approved = new Set(chosen.flatMap(({ handoff }) => known.of(handoff).map(({ id }) => id)));
  const unreverted = (found: Stowaway[]): Stowaway[] => found.filter(({ commits }) => commits.length > 0);
  const stowaways = chosen.flatMap((held) => {
    const found = stowawaysIn(rootCheckout(context), known, held.handoff, approved);
    if (unreverted(found).length > 0 && !anyway) throw stowawayRefusal(held, unreverted(found));
    return found;
  });

  const approving = (): { path: string; task?: string }[] => {
    // They are looked for again, as a rejection may have won while git ran.
    const held = findAll(chosen.map(({ name }) => name));
    const paths = approveHeld(project, held, recordSteps(afterPassing(readTasks(root), stowaways, approved)));
    return held.map(({ handoff }, index) => ({ path: paths[index] ?? "", task: header(handoff, "task") }));
  };
  const handoffs = await withQueue(root, approving, context);
  const carried = [...new Set(unreverted(stowaways).map(({ task }) => quoted(task.name)))];
  return {
    text: () => handoffs.flatMap(({ path, task }) => [`APPROVED: ${path}`, ...optionalLine("TASK_NAME", task)]),
    json: () => ({ approved: handoffs[0]?.path, task: handoffs[0]?.task, handoffs }),
    notices: [...carried.map((name) => `The commits for ${name} go through too.`), ...(await daemonNotice(root))],
  };
}
