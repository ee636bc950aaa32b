import { commandFor, SCRIPT_NAMES } from "../install/shims.ts";
import { usageError } from "../system/failure.ts";
import { isOneOf } from "../text/spelling.ts";
import { quoted, shellWord } from "../text/wording.ts";
import type { Catalog } from "./command.ts";

export const SHELLS = ["bash", "zsh", "fish"] as const;
export type Shell = (typeof SHELLS)[number];

export function shellNamed(name: string): Shell {
  if (isOneOf(SHELLS, name)) return name;
  throw usageError(`The shell must be bash, zsh or fish; got ${quoted(name)}.`);
}

/** Unlike sh, fish reads backslashes inside single quotes. */
function fishWord(word: string): string {
  return `'${word.replace(/[\\']/g, "\\$&")}'`;
}

export function aliasLines(shell: Shell): string[] {
  return Object.keys(SCRIPT_NAMES).map((script) =>
    shell === "fish"
      ? `function ${script}; ${commandFor(script, fishWord)} $argv; end;`
      : `alias ${script}=${shellWord(commandFor(script))}`,
  );
}

/** Built from the commands' own definitions, so they cannot fall behind. */
export async function completionLines(shell: Shell, catalog: Catalog): Promise<string[]> {
  const commands = await Promise.all(
    Object.entries(catalog).map(async ([name, { summary, load }]) => ({ name, summary, ...(await load()).default })),
  );
  if (shell === "fish") {
    return commands.flatMap(({ name, summary, flags, words }) => {
      const within = `complete -c swarmforge -n '__fish_seen_subcommand_from ${name}'`;
      return [
        `complete -c swarmforge -n __fish_use_subcommand -f -a ${name} -d ${fishWord(summary)}`,
        ...(words ? [`${within} -f -a ${fishWord(words.join(" "))}`] : []),
        ...Object.entries(flags).map(([flag, { type, choices, description }]) => {
          const value = choices ? ` -x -a ${fishWord(choices.join(" "))}` : type === "string" ? " -r" : "";
          return `${within} -l ${flag}${value} -d ${fishWord(description)}`;
        }),
      ];
    });
  }
  const cases = commands.map(({ name, flags, words = [] }) => {
    return `    ${name}) offers="${[...words, ...Object.keys(flags).map((flag) => `--${flag}`), "--help"].join(" ")}" ;;`;
  });
  const { typedCommand, atCommand, offer, register } = COMPLETION_DIALECTS[shell];
  return [
    "_swarmforge() {",
    "  local offers",
    `  case "${typedCommand}" in`,
    ...cases,
    "  esac",
    `  [ ${atCommand} ] && offers="${commands.map(({ name }) => name).join(" ")}"`,
    `  ${offer}`,
    "}",
    register,
  ];
}

const COMPLETION_DIALECTS = {
  bash: {
    typedCommand: `\${COMP_WORDS[1]}`,
    atCommand: "$COMP_CWORD = 1",
    offer: 'COMPREPLY=($(compgen -W "$offers" -- "$2"))',
    register: "complete -o default -F _swarmforge swarmforge",
  },
  zsh: {
    typedCommand: "$words[2]",
    atCommand: "$CURRENT = 2",
    offer: "compadd -- $=offers || _files",
    register: "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -D; }\ncompdef _swarmforge swarmforge",
  },
};
