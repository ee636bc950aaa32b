import { resolve } from "@std/path";
import type { Project, Role } from "../../project/project.ts";
import { DRAFT_LIMIT, type DraftField, parseDraft } from "../../protocol/draft.ts";
import { isFolder } from "../../store/mail/mail.ts";
import { Failure } from "../../system/failure.ts";
import { readStandardInput, readTextFile, realPath } from "../../system/fs/read.ts";
import { oneLine } from "../../text/wording.ts";
import { type DraftSource, invalidDraft } from "./outgoing.ts";

function fromText(label: string, content: ReturnType<typeof readStandardInput>, path?: string): DraftSource {
  if (content.defect !== undefined) throw invalidDraft(label, [{ message: `The draft ${content.defect}.` }]);
  return { draft: parseDraft(content.text), text: content.text, label, path };
}

export function draftFromStandardInput(): DraftSource {
  return fromText("(standard input)", readStandardInput(DRAFT_LIMIT));
}

export function draftFromFile(project: Project, sender: Role, given: string): DraftSource {
  const label = oneLine(given);
  const path = resolve(process.cwd(), given);
  const content = isFolder(path) ? undefined : readTextFile(path, DRAFT_LIMIT, "follow");
  if (!content) throw new Failure("environment", "no-draft", `Draft file not found: ${label}`);
  const real = realPath(path);
  if (project.profile.draftsInTmp && !real.startsWith(`${realPath(`${sender.worktree}/tmp`)}/`)) {
    const message = `Draft must live in ./tmp/ in the assigned worktree; got ${label}. Move it to ${sender.worktree}/tmp/.`;
    throw new Failure("environment", "draft-outside-tmp", message);
  }
  // What is deleted on success is the name that was given: a link, not the file it points at.
  return fromText(label, content, path);
}

/** The type follows from the flags: a note has a message and nothing of a git handoff's. */
export function draftFromFlags(flags: Record<string, string | undefined>): DraftSource {
  const isNote = flags.message !== undefined && flags.task === undefined && flags.commit === undefined;
  const fields: DraftField[] = Object.entries({ type: isNote ? "note" : "git_handoff", ...flags }).flatMap(
    ([name, value]) => (value === undefined ? [] : [{ name, value: value.trim() }]),
  );
  return { draft: { fields }, text: fields.map(({ name, value }) => `${name}: ${value}\n`).join(""), label: "(flags)" };
}
