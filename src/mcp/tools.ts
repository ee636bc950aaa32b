// The agent's commands as tools. Their arguments are named as the flags are.

import { z } from "zod";
import { claim } from "../app/agent/claim.ts";
import { complete } from "../app/agent/complete.ts";
import { merge } from "../app/agent/merge.ts";
import { returnTask } from "../app/agent/return.ts";
import { submit } from "../app/agent/submit.ts";
import type { Answer, Tell } from "../app/answer.ts";
import { openAsWorker } from "../app/open.ts";
import type { CallerContext } from "../project/context.ts";
import type { Caller } from "../project/discovery.ts";
import { usageError } from "../system/failure.ts";

export interface Tool {
  description: string;
  input: z.ZodObject;
  isReadOnly?: true;
  mayComplete?: true;
  run(caller: Caller, input: never, tell: Tell): Promise<void>;
}

function tool<Shape extends z.ZodRawShape>(
  description: string,
  shape: Shape,
  run: (caller: Caller, input: z.infer<z.ZodObject<Shape>>, tell: Tell) => Promise<void>,
  traits?: Pick<Tool, "isReadOnly" | "mayComplete">,
): Tool {
  return { description, input: z.strictObject(shape), run, ...traits };
}

/** The server's own `--root` and `--role` hold for every call, so no advice need repeat them. */
export const asWorker = (caller: Caller): CallerContext => ({ ...openAsWorker(caller), identity: [] });

/** Clients give up on a call after a minute, and some do not say so. Work in a later reply would go unseen. */
const USUAL_TIMEOUT_SECONDS = 50;

export function toolsWith(status: (caller: Caller) => Promise<Answer>): Record<string, Tool> {
  const text = (meaning: string): z.ZodString => z.string().describe(meaning);
  return {
    claim: tool(
      "Take your next work, or see your current work again. Take each FIRST: step, do and commit your part, then take each THEN: step. At NO_TASK, stop.",
      {
        wait: z.boolean().optional().describe("Wait until there is work"),
        timeout: z
          .number()
          .nonnegative()
          .optional()
          .describe(`With wait: seconds until NO_TASK. By default ${USUAL_TIMEOUT_SECONDS}`),
      },
      (caller, { wait, timeout }, tell) => {
        if (timeout !== undefined && !wait && timeout > 0) throw usageError("'timeout' goes with \"wait\": true.");
        return claim(asWorker(caller), { waitMs: wait ? (timeout ?? USUAL_TIMEOUT_SECONDS) * 1000 : undefined }, tell);
      },
    ),
    merge: tool(
      "Merge exactly one commit into your worktree.",
      { sender: text("The role that sent it"), commit: text("Its hash") },
      async (caller, inbound, tell) => tell(await merge(caller, inbound)),
    ),
    submit: tool(
      "With task, hand your committed HEAD on to another role. With only message, send it a note.",
      {
        to: text("The recipients' roles, joined by commas"),
        task: text("The task's name").optional(),
        message: text("Up to 1 MiB").optional(),
        commit: text("A hash to hand on in place of HEAD").optional(),
        priority: z
          .union([z.string(), z.int()])
          .optional()
          .describe("0 (first) to 99, high, normal or low. By default the task's"),
      },
      (caller, { to, priority, task, commit, message }, tell) =>
        submit(
          asWorker(caller),
          { draft: { fields: { to, priority: priority?.toString(), task, commit, message } } },
          tell,
        ),
      { mayComplete: true },
    ),
    return: tool(
      "Send your current task back to be mended, and complete it.",
      {
        message: text("What must be mended"),
        to: text("An earlier role. By default the one before yours").optional(),
        task: text("Which task of a batch").optional(),
      },
      (caller, options, tell) => returnTask(asWorker(caller), options, tell),
      { mayComplete: true },
    ),
    complete: tool(
      "Finish your current work, once you have handed it on. The result may be your next work.",
      {},
      (caller, _, tell) => complete(asWorker(caller), {}, tell),
      { mayComplete: true },
    ),
    status: tool(
      "Show what needs a person, the workers, and where each task is.",
      {},
      async (caller, _, tell) => tell(await status(caller)),
      { isReadOnly: true },
    ),
  };
}
