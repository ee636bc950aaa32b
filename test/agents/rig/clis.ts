import { claude } from "./clis/claude.ts";
import { codex } from "./clis/codex.ts";
import { copilot } from "./clis/copilot.ts";
import { gemini } from "./clis/gemini.ts";
import { opencode } from "./clis/opencode.ts";

export const CLIS = { claude, codex, gemini, opencode, copilot };

const names = process.env.SWARMFORGE_TEST_AGENTS;
// Anywhere else, these names would start the person's own CLIs, with the network open.
if (!names) throw new Error("Run this through scripts/test-agents.");

/** The CLIs that scripts/test-agents was asked for. */
export const CHOSEN = names.split(" ").map((name) => CLIS[name]);
