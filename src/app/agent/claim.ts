import type { CallerContext } from "../../project/context.ts";
import type { ReceiveMode } from "../../protocol/formats/roles-tsv.ts";
import { claimWork } from "../../queue/work/claim-work.ts";
import { attending } from "../../store/locks.ts";
import type { Tell } from "../answer.ts";
import { claimSection, tellAgent } from "./sections.ts";

export interface ClaimOptions {
  /** The shape of work to take, whatever the role's mode. */
  mode?: ReceiveMode;
  /** How long to wait for work, where there is none yet. */
  waitMs?: number;
}

/** Shows the worker its current work, or else its next. */
export function claim(context: CallerContext, { mode, waitMs }: ClaimOptions, tell: Tell): Promise<void> {
  return attending(context, async () => {
    const result =
      waitMs === undefined
        ? await claimWork(context, mode)
        : await (await import("../../queue/work/await-work.ts")).awaitWork(context, mode, waitMs);
    await tellAgent(tell, [await claimSection(context, result)]);
  });
}
