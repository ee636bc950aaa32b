// The commands' advice, for a reader that has tools in their place.

import { split } from "shlex";

export interface ToolCall {
  tool: string;
  arguments: Record<string, string>;
}

/** As `shellWord` writes one, without the stop or the comma of the sentence around it. */
const WORD = String.raw`(?:(?:'[^']*'|\\')+|[\w@%+:,./-]*[\w@%+/-])`;
const COMMAND = String.raw`swarmforge (?:merge ${WORD} ${WORD}|(?:claim|submit|return|complete|status)\b(?: --(?:to|task|message) ${WORD})*)(?! -)`;

export function callOf(command: string): ToolCall {
  const [, tool = "", ...words] = split(command);
  if (tool === "merge") return { tool, arguments: { sender: words[0] ?? "", commit: words[1] ?? "" } };
  const pairs = words.flatMap((word, index) => (index % 2 === 0 ? [[word.slice(2), words[index + 1]]] : []));
  return { tool, arguments: Object.fromEntries(pairs) };
}

function phraseOf(command: string): string {
  const call = callOf(command);
  return `the ${call.tool} tool${Object.keys(call.arguments).length > 0 ? ` with ${JSON.stringify(call.arguments)}` : ""}`;
}

/** For a notice or a refusal, which are ours throughout. */
export function adviceForTools(text: string): string {
  return text
    .replace(
      RegExp(`\\b([Rr]un)(:? |( this[\\w ]*: ))(?=${COMMAND})`, "g"),
      (_, verb, __, rest = " ") => (verb === "Run" ? "Call" : "call") + rest,
    )
    .replace(RegExp(`after: (?=${COMMAND})`, "g"), "after calling ")
    .replace(RegExp(COMMAND, "g"), phraseOf)
    .replace(/(?<=\s)--(to|task|message)\b/g, "the argument '$1'")
    .replace(
      /\b([Rr])un (?:this command|this|it) again/g,
      (_, letter) => `${letter === "R" ? "Call" : "call"} this tool again`,
    )
    .replace("its THEN: commands", "its THEN: steps");
}

/** For a result, in which only these lines are advice. The rest may be a user's text. */
export function stepsForTools(text: string): string {
  return text
    .replace(RegExp(`(?<=^(?:FIRST|THEN): )${COMMAND}$`, "gm"), (command) => `call ${phraseOf(command)}`)
    .replace(/(?<=^When nothing is left to fix, finish by )running the handoff command/m, "calling the submit tool");
}
