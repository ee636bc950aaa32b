import { lastLines } from "../../text/lines.ts";
import type { Sight } from "../adapter.ts";
import { ruledInput } from "../ruled-input.ts";
import type { Screen } from "../screen.ts";

const MODES = ["›", "!"];
const ASKING_TITLE = /^\[ . \] Action Required/;
const DIALOG_HINT = /\b(enter|esc) (to )?(confirm|select|continue|submit|accept|back|cancel|dismiss|close|skip)\b/i;
/** While it streams and there is a draft, nothing but the title says so. */
const BUSY_TITLE = /^[⠁-⣿] /;
const INTERRUPT_HINT = /\besc to int|\btab to queue/;
const WORKING = /^\S .*\(\d[\dhms ]* • esc to/;
/** It draws its input before it has a session, with no more than this below. */
const EARLY_FOOTER = /^ *\? for shortcuts$/;
/** It has lost its server, or its list of shortcuts is open. */
const OTHER_FOOTER = /^ *(\^c quit|\? \/ esc close)/;
/** What the person said, what it said, and errors. The lines that follow an error are not indented. */
const ENTRY = /^[›•◦■] /;
const FAILURE =
  /^■ .*(\blimit|quota|credits|stream disconnected|unexpected status|high demand|at capacity|connection failed|timed out|"error")/i;

export function readCodexScreen(screen: Screen): Sight {
  if (ASKING_TITLE.test(screen.title)) return { state: "asking" };
  const input = ruledInput(screen);
  // A dialog replaces the input, and the transcript above it may have rules of its own.
  if (!input?.hasCursor || !screen.cursor.isVisible || !MODES.includes(input.prompt))
    return { state: lastLines(screen.lines, 3).some((line) => DIALOG_HINT.test(line)) ? "asking" : "unknown" };
  const { above, footer, prompt, text } = input;
  if (footer.every((line) => EARLY_FOOTER.test(line))) return { state: "starting" };
  if (footer.some((line) => OTHER_FOOTER.test(line))) return { state: "unknown" };

  const entry = above.findLast((line) => ENTRY.test(line)) ?? "";
  const isBusy =
    BUSY_TITLE.test(screen.title) || WORKING.test(entry) || footer.some((line) => INTERRUPT_HINT.test(line));
  const state = isBusy ? "busy" : FAILURE.test(entry) ? "limited" : "idle";
  // A draft of spaces or empty lines shows only in that the placeholder has gone.
  const isBlankDraft = text === "" && screen.lines[above.length + 1] === prompt;
  return prompt === "›" && !text.startsWith("/") && !isBlankDraft ? { state, input: text } : { state };
}
