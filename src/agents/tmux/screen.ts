// What a pane's screen and processes say about typing into it.

const SHELLS = new Set(["sh", "ash", "dash", "bash", "zsh", "ksh", "mksh", "csh", "tcsh", "fish", "nu", "pwsh"]);

export function isShell(program: string): boolean {
  // A login shell's name starts with a dash.
  return SHELLS.has(program.replace(/^.*\/|^-/, ""));
}

/**
 * Whether typed text would reach a shell, given the command lines in the terminal's foreground.
 * A shell that merely wraps a running agent is not bare; one at its prompt is, whatever its prompt is running.
 */
export function isBareShell(foreground: string[]): boolean {
  const commands = foreground.map((line) => line.split(/\s+/));
  const atPrompt = ([program = "", ...args]: string[]): boolean =>
    isShell(program) && (args.every((arg) => arg.startsWith("-")) || /^(-i|--rcfile|--init-file)$/.test(args[0] ?? ""));
  return commands.some(atPrompt) || commands.every(([program = ""]) => isShell(program));
}

const TAIL_LINES = 14;
/** Hints and borders that may stand below a dialog's last option. */
const FOOTER_LINES = 3;
const OPTION = /^[^\p{L}\p{N}]*\d[.)]\s+\S/u;
const AGREES = /^[^\p{L}\p{N}]*\d[.)]\s+(yes|allow|approve|accept|trust|proceed)\b/iu;
const DECLINES = /^[^\p{L}\p{N}]*\d[.)]\s+(no|deny|reject|decline|cancel|exit|quit|don't|do not)\b/iu;
const INPUT_PROMPT = /^[\s│┃|]*[>❯›$](\s|$)/u;
const YES_OR_NO = /[([]\s*y(es)?\s*\/\s*no?\s*[)\]][\s:?]*$/i;

/** Whether the screen ends in a question that a return key would answer. One with a prompt below it is over. */
export function showsDialog(screen: string): boolean {
  const tail = screen
    .split("\n")
    .filter((line) => line.trim() !== "")
    .slice(-TAIL_LINES);
  if (YES_OR_NO.test(tail.at(-1) ?? "")) return true;
  const below = tail.slice(tail.findLastIndex((line) => OPTION.test(line)) + 1);
  const isMenu = tail.some((line) => AGREES.test(line)) && tail.some((line) => DECLINES.test(line));
  return isMenu && below.length <= FOOTER_LINES && !below.some((line) => INPUT_PROMPT.test(line));
}
