// Writes mail straight to disk, as many commands would have left it.

import { mkdirSync, writeFileSync } from "node:fs";
import { gitBody, noteBody } from "../../src/protocol/bodies.ts";
import { composeHandoff } from "../../src/protocol/handoff.ts";
import { batchName, formatSequence, submitId, submitName } from "../../src/protocol/names.ts";
import { instant } from "../../src/protocol/time.ts";
import { git } from "./program.ts";

/** Adds `count` handoffs from one role to another: each an original in `sent/` and a copy in `folder`. */
export function addHistory(
  swarm,
  { from, to, count, folder = "completed", batchSize = 1, priority = "60", timesOf, isNote },
) {
  const commit = git(swarm.root, "rev-parse", "--short=10", "HEAD");
  const [sent, inbox] = [swarm.folder(from, "sent"), swarm.folder(to, `inbox/${folder}`)];
  const start = Date.now() - (count + 60) * 1000;
  swarm.sequence ??= 0;
  for (let n = 0, batch = ""; n < count; n++) {
    const [created, enqueued, dequeued, completed] =
      timesOf?.(n) ?? [0, 5, 300, 900].map((offset) => start + n * 1000 + offset);
    const id = submitId(created, ++swarm.sequence, from);
    const values = {
      id,
      from,
      to,
      priority,
      ...(isNote ? { type: "note", message: "hello" } : { type: "git_handoff", role: from, task: `task-${n}`, commit }),
      created_at: instant(created),
    };
    const [name, body] = [
      submitName(priority, id, [to]),
      isNote ? noteBody("hello") : gitBody(from, commit, false, false),
    ];
    writeFileSync(`${sent}/${name}`, composeHandoff(values, body));
    Object.assign(values, { recipient: to, enqueued_at: instant(enqueued) });
    if (folder === "completed")
      Object.assign(values, { dequeued_at: instant(dequeued), completed_at: instant(completed) });
    if (batchSize > 1 && n % batchSize === 0) {
      batch = `/${batchName(dequeued, swarm.sequence)}`;
      mkdirSync(inbox + batch);
    }
    writeFileSync(`${inbox}${batch}/${name}`, composeHandoff(values, body));
  }
  for (const path of new Set([swarm.folder(from, "sequence"), swarm.state("handoffs/sequence")]))
    writeFileSync(path, `${formatSequence(swarm.sequence)}\n`);
}
