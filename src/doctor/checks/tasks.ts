// Whether the commits, the board and each task's trail agree with the mail.

import type { Context } from "../../project/context.ts";
import { rootCheckout } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import { DONE_LANE, parseBoard } from "../../protocol/cards.ts";
import { splitRecipients } from "../../protocol/fields.ts";
import type { Tasks } from "../../protocol/tasks/tasks.ts";
import { readBoardText } from "../../store/board.ts";
import { pathOf } from "../../store/mail/mail.ts";
import { bestEffort, errorMessage } from "../../system/failure.ts";
import { missingCommits } from "../../system/git/commits.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import { askGit } from "../../system/git/run.ts";
import { quoted, shellWord } from "../../text/wording.ts";
import { type Finding, finding } from "../finding.ts";
import type { Snapshot } from "./snapshot.ts";

export function checkCommits(context: Context, { liveCommits }: Snapshot, altered: Set<string>): Finding[] {
  const [{ root, movedFrom }, checkout] = [context.project, rootCheckout(context)];
  const live = liveCommits.filter(({ entry }) => !altered.has(pathOf(entry)));
  if (live.length === 0 || !gitFolderOf(root)) return [];
  const missing = new Set(missingCommits(checkout, [...new Set(live.map(({ commit }) => commit))]));
  if (missing.size === 0) return [];
  // A clone made for CI need not have the roles' branches, nor any history at all.
  const isPartial =
    movedFrom !== undefined || askGit(checkout, ["rev-parse", "--is-shallow-repository"]).startsWith("true");
  const gone = Map.groupBy(
    live.filter(({ commit }) => missing.has(commit)),
    ({ commit }) => commit,
  );
  return [...gone].flatMap(([commit, [first]]) =>
    first
      ? finding(
          "commit-gone",
          pathOf(first.entry),
          `Commit ${commit} is not in this repository.`,
          isPartial ? { severity: "warning" } : {},
        )
      : [],
  );
}

export function checkBoard(project: Project, { trails }: Snapshot, tasks: Tasks): Finding[] {
  const path = statePath(project.root, "cards");
  let rows: ReturnType<typeof parseBoard>;
  try {
    rows = parseBoard(readBoardText(project.root) ?? "");
  } catch (error) {
    return [finding("board-row-broken", path, errorMessage(error).replace(path, "The file"))];
  }
  const seen = new Set<string>();
  const lanes = new Set([DONE_LANE, ...project.roles.map(({ name }) => name)]);
  return rows.flatMap(({ card, line, isBroken }): Finding[] => {
    if (!card)
      return !isBroken
        ? []
        : [finding("board-row-broken", path, "This row has no name and lane separated by a tab.", { line })];
    const keys = [`name ${card.name.toLowerCase()}`, `id ${card.id}`];
    const repeats = keys.some((key) => seen.has(key));
    for (const key of keys) seen.add(key);
    if (repeats)
      return [
        finding("board-row-broken", path, `Card ${quoted(card.name)} repeats the name or id of an earlier one.`, {
          line,
        }),
      ];

    // Some handoffs name a task by its id, and others by its name.
    const [trail] = [card.id, card.name]
      .flatMap((key) => trails.get(key) ?? [])
      .sort((a, b) => b.createdAt - a.createdAt);
    const isAtRole =
      trail?.entry.owner && trail.entry.place.isLive && trail.course !== "finished" && !tasks.forCard(card).cancelled;
    const expected = isAtRole ? splitRecipients(trail.entry.to ?? "")[0] : undefined;
    const isAstray = expected !== undefined && lanes.has(expected) && card.lane !== expected;
    if (!isAstray && (lanes.has(card.lane) || tasks.forCard(card).cancelled)) return [];
    const message = `Card ${quoted(card.name)} is in lane ${quoted(card.lane)}, ${isAstray ? `but its mail is with ${expected}` : "which is no role"}.`;
    const about = [...(trail ? [pathOf(trail.entry)] : []), project.mailbox.folder("outbox")];
    return [
      finding("board-mismatch", path, message, {
        line,
        about,
        fix: `swarmforge board move ${shellWord(card.name)} ${expected ?? "LANE"}`,
      }),
    ];
  });
}

/** For tasks that have a record, `status` knows this and more. */
export function checkTrails(project: Project, { trails }: Snapshot, tasks: Tasks): Finding[] {
  return [...trails].flatMap(([key, { entry, course }]) => {
    const { owner, place } = entry;
    // Upstream's batch goes on under the name of one of its tasks, which says nothing about the others.
    const isEnd = place.isBatch || owner === project.pipeline.last || course === "finished";
    if (!owner || place.state !== "completed" || isEnd) return [];
    const task = bestEffort(() => tasks.find(key));
    if (task && (tasks.isRecorded(task) || tasks.isDone(task))) return [];
    const message = `${owner.name} completed task ${quoted(key)} and handed it to nobody.`;
    return finding("trail-ended", pathOf(entry), message, task ? {} : { severity: "info" });
  });
}
