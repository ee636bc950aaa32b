import { lastLines } from "../../text/lines.ts";
import type { Sight } from "../adapter.ts";
import { ruledInput } from "../ruled-input.ts";
import type { Screen } from "../screen.ts";

const MODES = ["❯", "!", "#"];
/** The footer says so, unless a draft or a narrow pane has pushed that out; the spinner's line then still does. */
const INTERRUPT_HINT = /· esc to\b|^ *esc to int/;
const SPINNER = /^[·✢✳✶✻✽*] (\S+…|.*\bretrying in\b)/i;
const FAILURE = /^\W*(API Error|You've hit your|.*usage limit reached)/i;
/** While there is text in the input, a dialog waits above it. */
const WAITING_DIALOG = /send or clear (your message|what)|has a question for you/i;
const DIALOG_HINT = /\b(esc|enter) to \w|^[\s│]*❯ \S/i;

/** The last thing said begins at the margin. Its other lines, and hints at the right edge, are indented. */
function lastEntry(above: string[]): string {
  return above.findLast((line) => /^\S/.test(line) && !/^✻ .* for \d/.test(line)) ?? "";
}

export function readClaudeScreen(screen: Screen): Sight {
  const input = ruledInput(screen);
  const isInterruptible = input?.footer.some((line) => INTERRUPT_HINT.test(line)) ?? false;
  // A dialog replaces the input, and may have rules of its own.
  if (!input || !MODES.includes(input.prompt) || !(input.hasCursor || isInterruptible))
    return { state: lastLines(screen.lines, 16).some((line) => DIALOG_HINT.test(line)) ? "asking" : "unknown" };
  if (lastLines(input.above, 4).some((line) => WAITING_DIALOG.test(line))) return { state: "asking" };
  const entry = lastEntry(input.above);
  const isBusy = isInterruptible || SPINNER.test(entry);
  const state = isBusy ? "busy" : FAILURE.test(entry) && !entry.startsWith("❯") ? "limited" : "idle";
  return { state, input: input.prompt === "❯" ? input.text : undefined };
}
