// Built from the commands' own definitions, so they cannot fall behind. Roles and tasks are asked for at each Tab, and
// their names are never expanded by the shell.
import type { Catalog, Command, Offers } from "./command.ts";
import type { Shell } from "./shells.ts";
import { fishWord } from "./shells.ts";

type Described = Command & { name: string; summary: string };

function fishLines(commands: Described[]): string[] {
  const asking = (offers: Offers): string => fishWord(`(swarmforge completions ${offers} 2>/dev/null)`);
  return commands.flatMap(({ name, summary, flags, words, offers }) => {
    const within = `complete -c swarmforge -n '__fish_seen_subcommand_from ${name}'`;
    return [
      `complete -c swarmforge -n __fish_use_subcommand -f -a ${name} -d ${fishWord(summary)}`,
      ...(words ? [`${within} -f -a ${fishWord(words.join(" "))}`] : []),
      ...(offers ? [`${within} -f -a ${asking(offers)}`] : []),
      ...Object.entries(flags).map(([flag, spec]) => {
        const values = spec.offers ? asking(spec.offers) : spec.choices && fishWord(spec.choices.join(" "));
        const value = values
          ? ` -x -a ${values}`
          : spec.type === "string"
            ? /FILE|DIR|PATH|ROOT/.test(spec.valueHint ?? "")
              ? " -r"
              : " -x"
            : "";
        return `${within} -l ${flag}${value} -d ${fishWord(spec.description)}`;
      }),
    ];
  });
}

/** Each sets `typed`, `before`, `word` and `place`, and later offers `offers` and the project's `names`. */
const DIALECTS = {
  bash: {
    reading: `local typed=\${COMP_WORDS[1]} before=\${COMP_WORDS[COMP_CWORD-1]} word=\${COMP_WORDS[COMP_CWORD]} place=$COMP_CWORD`,
    offering: [
      'COMPREPLY=($(compgen -W "$offers" -- "$word"))',
      '[ -n "$names" ] || return 0',
      `local name quoted start=; [ "$names" = roles ] && [[ $word == *,* ]] && start=\${word%,*},`,
      "while IFS= read -r name; do",
      '  printf -v quoted %q "$name"',
      '  [[ -n $name && $start$quoted == "$word"* ]] && COMPREPLY+=("$start$quoted")',
      'done <<< "$(swarmforge completions "$names" 2>/dev/null)"',
      "return 0",
    ],
    register: "complete -o default -F _swarmforge swarmforge",
  },
  zsh: {
    reading: "local typed=$words[2] before=$words[CURRENT-1] word=$words[CURRENT] place=$((CURRENT-1))",
    offering: [
      '[ "$names" = roles ] && compset -P "*,"',
      `compadd -- $=offers \${names:+\${(f)"$(swarmforge completions $names 2>/dev/null)"}} || _files`,
    ],
    register: "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -D; }\ncompdef _swarmforge swarmforge",
  },
};

function caseLines({ name, flags, words = [], offers }: Described): string[] {
  const values = Object.entries(flags).flatMap(([flag, spec]) =>
    spec.type === "string"
      ? `    "${name} --${flag}") offers="${spec.choices?.join(" ") ?? ""}" names=${spec.offers ?? ""} ;;`
      : [],
  );
  const all = [...words, ...Object.keys(flags).map((flag) => `--${flag}`), "--help"];
  return [...values, `    "${name} "*) offers="${all.join(" ")}" names=${offers ?? ""} ;;`];
}

export async function completionLines(shell: Shell, catalog: Catalog): Promise<string[]> {
  const commands = await Promise.all(
    Object.entries(catalog).map(async ([name, { summary, load }]) => ({ name, summary, ...(await load()).default })),
  );
  if (shell === "fish") return fishLines(commands);
  const { reading, offering, register } = DIALECTS[shell];
  return [
    "_swarmforge() {",
    "  local offers= names=",
    `  ${reading}`,
    '  case "$typed $before" in',
    ...commands.flatMap(caseLines),
    "  esac",
    `  [ "$place" = 1 ] && offers="${commands.map(({ name }) => name).join(" ")}" names=`,
    ...offering.map((line) => `  ${line}`),
    "}",
    register,
  ];
}
