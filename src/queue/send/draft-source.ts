import { resolve } from "@std/path";
import type { CallerContext } from "../../project/context.ts";
import type { Draft } from "../../protocol/draft.ts";
import { DRAFT_LIMIT, type DraftField, parseDraft } from "../../protocol/draft.ts";
import { Failure } from "../../system/failure.ts";
import type { TextOrDefect } from "../../system/fs/read.ts";
import { isFolder, readTextFile, realPath } from "../../system/fs/read.ts";
import { tidied } from "../../text/lines.ts";
import type { Problem } from "../../text/wording.ts";
import { describeProblem, oneLine } from "../../text/wording.ts";

/** A draft and where it came from. */
export interface DraftSource {
  draft: Draft;
  text: string;
  /** How messages name it. */
  label: string;
  /** Its path, if it is a file. */
  path?: string;
  /** It comes from the `return` command, which completes what it sends back, and needs no audit. */
  isReturn?: boolean;
}

export function invalidDraft(label: string, problems: Problem[]): Failure {
  const sorted = problems.toSorted((a, b) => (a.line ?? Number.MAX_VALUE) - (b.line ?? Number.MAX_VALUE));
  const errors = sorted.map((problem) => `- ${describeProblem(problem)}`);
  const lines = [`HANDOFF INVALID: ${label}`, "", "Errors:", ...errors, "", "Nothing was queued."];
  return new Failure("refused", "HANDOFF_INVALID", lines.join("\n"), { problems: sorted });
}

export function draftFromText(label: string, content: TextOrDefect, path?: string): DraftSource {
  if (content.defect !== undefined) throw invalidDraft(label, [{ message: `The draft ${content.defect}.` }]);
  return { draft: parseDraft(content.text), text: content.text, label, path };
}

export function draftFromFile({ project, worker: sender, folder }: CallerContext, given: string): DraftSource {
  const label = oneLine(given);
  const path = resolve(folder, given);
  const content = isFolder(path) ? undefined : readTextFile(path, DRAFT_LIMIT, "follow");
  if (!content) throw new Failure("environment", "no-draft", `Draft file not found: ${label}`);
  const real = realPath(path);
  if (project.profile.draft.inTmp && !real.startsWith(`${realPath(`${sender.worktree}/tmp`)}/`)) {
    const message = `Draft must live in ./tmp/ in the assigned worktree; got ${label}. Move it to ${sender.worktree}/tmp/.`;
    throw new Failure("environment", "draft-outside-tmp", message);
  }
  // What is deleted on success is the name that was given: a link, not the file it points at.
  return draftFromText(label, content, path);
}

/** The type follows from the flags: a note has a message and nothing of a git handoff's. */
export function draftFromFlags(flags: Record<string, string | undefined>): DraftSource {
  const isNote = flags.message !== undefined && flags.task === undefined && flags.commit === undefined;
  const fields: DraftField[] = Object.entries({ type: isNote ? "note" : "git_handoff", ...flags }).flatMap(
    ([name, value]) =>
      value === undefined ? [] : [{ name, value: name === "message" ? tidied(value) : value.trim() }],
  );
  return { draft: { fields }, text: fields.map(({ name, value }) => `${name}: ${value}\n`).join(""), label: "(flags)" };
}
