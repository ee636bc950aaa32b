import { lastLines } from "../../text/lines.ts";
import type { Sight } from "../adapter.ts";
import { ruledInput } from "../ruled-input.ts";
import type { Screen } from "../screen.ts";

const MODES = ["❯", "!"];
/** While it works or loads, the footer begins with a spinner. The word after that is the model's to choose. */
const SPINNER = /^ *[●◉◎○] /;
const DIALOG_HINT = /\b(enter|esc) (to )?(select|accept|confirm|submit|continue|cancel|close)\b|^│ ❯ ?\d+\. /i;
/** Its turn is over, and it takes a message at once. */
const WAITING = /^\W*Waiting for background/;

/** Each thing said begins with a mark in the second column. A tool that failed has its reason in the mark's colour. */
function hasFailed({ cells }: Screen, above: string[]): boolean {
  const row = above.findLastIndex((line) => /^ [^\w\s/~] /.test(line));
  const [, mark, ...rest] = cells[row] ?? [];
  return mark?.character === "✗" && !rest.some(({ colour }) => colour !== undefined && colour === mark.colour);
}

export function readCopilotScreen(screen: Screen): Sight {
  const input = ruledInput(screen);
  const footer = input?.footer.join(" ") ?? "";
  const isWorking = SPINNER.test(footer) && !WAITING.test(footer);
  // A dialog replaces the input, and may have rules of its own.
  if (!input || !MODES.includes(input.prompt) || !((input.hasCursor && screen.cursor.isVisible) || isWorking))
    return { state: lastLines(screen.lines, 8).some((line) => DIALOG_HINT.test(line)) ? "asking" : "unknown" };
  if (isWorking && /^\W*Loading:/.test(footer)) return { state: "starting" };
  const state = isWorking ? "busy" : hasFailed(screen, input.above) ? "limited" : "idle";
  const hasMenu = input.above.at(-1)?.startsWith("┃");
  const takesMessage = input.prompt === "❯" && !hasMenu && !/-- (?!INSERT)[A-Z ]+ --/.test(footer);
  return { state, input: takesMessage ? input.text : undefined };
}
