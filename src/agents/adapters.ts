import { nameOf } from "../system/fs/paths.ts";
import type { Adapter } from "./adapter.ts";
import { claude } from "./claude/adapter.ts";
import { codex } from "./codex/adapter.ts";
import { copilot } from "./copilot/adapter.ts";
import { gemini } from "./gemini/adapter.ts";
import { generic } from "./generic/adapter.ts";
import { opencode } from "./opencode/adapter.ts";

const ADAPTERS: Adapter[] = [claude, codex, gemini, opencode, copilot];

/** In the order in which `init` looks for them on PATH. */
export const KNOWN_AGENTS: string[] = ADAPTERS.map(({ name }) => name);

/** Any other name is a program under the generic adapter. */
export function adapterNamed(name: string): Adapter {
  return ADAPTERS.find((adapter) => adapter.name === name) ?? generic;
}

/** The known agent that a process with these words is, if it is one. */
export function adapterRunning([program = "", ...args]: string[]): Adapter | undefined {
  const isRuntime = /^(node|bun|deno)[\d.]*$/.test(nameOf(program));
  const path = isRuntime ? (args.find((arg) => !arg.startsWith("-")) ?? "") : program;
  return ADAPTERS.find((adapter) => adapter.runsAs(path));
}
