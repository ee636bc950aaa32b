// With --mini, OpenCode writes to the ordinary screen, and its input is bare lines above a status line.
import { lastLines } from "../../text/lines.ts";
import type { Sight } from "../adapter.ts";
import type { Screen } from "../screen.ts";
import { BUSY_FOOTER, DIALOG_HINT, MENU_TITLE, PLACEHOLDER } from "./marks.ts";

/** It begins with the agent's name or the mode, in capitals. */
const STATUS = /^ [A-Z][A-Z\d -]* .*( cmd|esc normal|interrupt)/;
/** The last line of a turn, or of the logo. */
const END_OF_OUTPUT = /^(▣ |▀▀▀▀$)/;

export function readMiniScreen({ lines, cells, cursor }: Screen): Sight {
  const filledAbove = (row: number): number => lines.findLastIndex((line, y) => y < row && line !== "");
  const bottom = filledAbove(lines.length);
  const status = lines[bottom] ?? "";
  if (!STATUS.test(status)) {
    const isAsking = lastLines(lines, 3).some((line) => DIALOG_HINT.test(line));
    return { state: isAsking || lines.some((line) => MENU_TITLE.test(line)) ? "asking" : "unknown" };
  }
  if (BUSY_FOOTER.test(status)) return { state: "busy" };
  if (!cursor.isVisible || cursor.y !== bottom - 2) return { state: "unknown" };

  const paragraphAt = (row: number): number => lines.findLastIndex((line, y) => y < row && line === "") + 1;
  const top = paragraphAt(cursor.y);
  const text = lines.slice(top, bottom).join("\n").trim();
  const isEmpty = cursor.x === 0 && top === cursor.y && (text === "" || PLACEHOLDER.test(text));
  // Nothing marks where the input begins, so what stands above it must be known for output, not the top of a draft.
  const last = filledAbove(top);
  const summary = filledAbove(paragraphAt(last));
  const hasEnded = END_OF_OUTPUT.test(lines[last] ?? "");
  // An error is printed before a turn's last line, and again after it in a colour of its own.
  const hasFailed =
    lines[summary]?.startsWith("▣ ") &&
    lines[last] === lines[filledAbove(summary)] &&
    cells[last]?.[0]?.colour !== cells[summary]?.[2]?.colour;
  const takesMessage = (hasEnded || hasFailed) && !status.startsWith(" SHELL ");
  return { state: hasFailed ? "limited" : "idle", input: takesMessage ? (isEmpty ? "" : text || " ") : undefined };
}
