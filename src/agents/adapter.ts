import type { Worker } from "../project/roles.ts";
import type { AgentState } from "../protocol/wake.ts";
import type { Desk } from "../store/desk.ts";
import type { Environment } from "../system/child.ts";
import type { Screen } from "./screen.ts";

/** All that swarmforge knows about one agent's CLI. */
export interface Adapter {
  /** As the conf names it, and its command on PATH. */
  name: string;
  /** Whether a process is this agent, by the path of its program, or of the script that its runtime was given. */
  runsAs(program: string): boolean;
  /** What its screen shows, whoever started it. */
  read(screen: Screen): Sight;
  /** How `up` starts it. */
  launch(request: LaunchRequest): Launch;
  /** Serves the `hook` commands that `launch` has set up. `payload` reads the JSON that the CLI sent on stdin. */
  hook?(event: string, desk: Desk, payload: () => Record<string, unknown>): Promise<HookReply | undefined>;
}

export interface Sight {
  /** `unknown` unless the screen is positively one of the others. */
  state: Exclude<AgentState, "gone">;
  /**
   * The text in the agent's ordinary input, "" if that is empty. Absent wherever typed text would not simply land
   * there as a message: in a dialog, a menu, shell mode or vim's normal mode.
   */
  input?: string;
  /** It looks as it does before it has loaded its conversation. Its settings can make it look so for good. */
  mayBeLoading?: boolean;
  /** Of an unknown program: the input follows a prompt, and is not just an empty line. */
  hasPrompt?: boolean;
}

export interface LaunchRequest {
  root: string;
  worker: Worker;
  /** The agent's name in the conf, and the words after it. Only these may turn permissions off. */
  program: string;
  args: string[];
  /** Its standing instructions, which are also in the desk's `prompt.md`. */
  prompt: string;
  desk: Desk;
  /** The words of a command that calls this adapter's `hook` with this desk. */
  hookCommand(event: string): string[];
  /** The commands that it may run without asking, each as its leading words. */
  allowedCommands: string[][];
  /** Folders beyond its worktree that those commands write to. */
  writableFolders: string[];
  /** Files and folders that it must not change, though they may lie in its worktree or in those folders. */
  protectedPaths: string[];
  /** The environment that it will have. None of it may be written to a file or a command line. */
  env: Environment;
}

/** Stands in a `resume` command for what the hooks last reported as `conversation`. */
export const CONVERSATION = "\0conversation";

export interface Launch {
  command: string[];
  /** Run in place of `command` after a crash, if a conversation was reported. */
  resume?: string[];
  /** Started first, with their output in the desk's `background.log`. They are ended with the agent. */
  background?: string[][];
  env?: Record<string, string>;
  /** Files to write in the desk, by their path from it. */
  files?: Record<string, string>;
}

export interface HookReply {
  stdout?: string;
  stderr?: string;
  exitCode?: number;
}
