import { test } from "bun:test";
import { shellWord } from "../../src/text/wording.ts";
import { git, launch, PROGRAM, succeeded, swarmforge } from "../support/program.ts";
import { edit, read, scratchFolder, write } from "../support/scratch.ts";
import { Swarm } from "../support/swarm.ts";
import { addUpstreamScripts } from "../support/upstream.ts";
import { Follower, isWake } from "./follower.ts";
import { Agent } from "./rig/agent.ts";
import { CHOSEN } from "./rig/clis.ts";
import { Rig } from "./rig/rig.ts";

/** `up` starts the agents, or they are started as upstream's launcher does: by a shell, with its flags and its wake text. */
export const WAYS = ["up", "launcher"];

/** Declares a test for each chosen CLI and each way of starting it. */
export function eachAgent(title, body, timeoutMs = 240_000) {
  for (const cli of CHOSEN)
    for (const way of WAYS) test(`${cli.name}, ${way}: ${title}`, () => body(cli, way), timeoutMs);
}

/** A project with real agents. Its commands do not block, since the model answers from this process. */
export class LiveSwarm extends Swarm {
  follower = new Follower();

  constructor(clis, way, { trusted } = {}) {
    const rig = new Rig(clis, { trusted });
    super(rig.root);
    Object.assign(this, { rig, way, model: rig.model });
    this.model.script = this.follower.script;
    this.model.cwdOf = ({ system }) => {
      const [, role] =
        /(?:^You are |swarmforge\/roles\/)([\w@]+)(?:, one \w+ of several| in a pipeline|\.prompt)/m.exec(system) ?? [];
      return role && this.worktree(role);
    };
    this.env = { ...rig.env, TMUX_TMPDIR: scratchFolder("/tmp"), SWARMFORGE_PREVENT_SLEEP: "0" };
    this.run = (...args) => swarmforge(args, { cwd: this.root, env: this.env });
  }

  call = async (...args) => succeeded(await launch([...PROGRAM, ...args], { cwd: this.root, env: this.env }).done);
  status = async () => (await this.call("status", "--json")).json;

  /** The worker `coder` has the agent, in the root if `inRoot`. `lead` has none, and only sends mail. */
  static async withCoder(
    cli,
    way,
    { inRoot = false, wake = {}, dialog = {}, generation = "september", args = [] } = {},
  ) {
    const swarm = new LiveSwarm(cli, way, { trusted: dialog.trusted });
    Object.assign(swarm.env, dialog.env);
    if (way === "launcher") swarm.addUpstream(generation, ["lead", "coder"]);
    await swarm.call("init", ...(inRoot ? ["coder", "lead"] : ["lead", "coder"]), "--agent", cli.name);
    for (const [path, text] of Object.entries(dialog.files ?? {})) write(`${swarm.root}/${path}`, text);
    swarm.configure({ wake: { retrySeconds: 3, ...wake } });
    if (way === "up") {
      const words = [...(dialog.command?.slice(1) ?? []), ...args].map(shellWord).join(" ");
      if (words) edit(`${swarm.root}/swarmforge/swarmforge.conf`, /^window coder .*/m, (line) => `${line} ${words}`);
      await swarm.call("up", "coder");
    } else {
      await swarm.call("install");
      swarm.launchByShell(cli, "coder", generation, dialog.command);
      await swarm.call("daemon", "--detach");
    }
    swarm.coder = swarm.agent(cli, "coder");
    if (!dialog.atStart) await swarm.settled(swarm.coder);
    return swarm;
  }

  /** Upstream's files, with stand-ins for its scripts that fail, so that a test which passes never ran one. */
  addUpstream(generation, roles) {
    addUpstreamScripts(this.root, generation);
    write(`${this.root}/swarmforge/constitution.prompt`, "Work as your role says.\n");
    for (const [index, role] of roles.entries()) {
      const handOn = `Hand work on with swarm_handoff.sh --to ${roles[index + 1] ?? roles[0]} --task TASK_NAME.\n`;
      const finished = index === 0 ? `A git_handoff FROM ${roles.at(-1)} is finished work.\n` : "";
      write(`${this.root}/swarmforge/roles/${role}.prompt`, handOn + finished);
    }
    write(`${this.root}/.gitignore`, "swarmforge/\ntasks/\ntmp/\n");
    git(this.root, "add", ".gitignore");
    git(this.root, "commit", "-qm", "Ignore the swarm");
  }

  /** September's flags turn permissions off, and July's leave them on. `command` stands in for either. */
  launchByShell(cli, role, generation, command) {
    const cwd = this.worktree(role);
    const promptFile = `${this.root}/swarmforge/roles/${role}.prompt`;
    const launch = {
      cwd,
      promptFile,
      name: `SwarmForge ${role}`,
      text: read(promptFile).trim(),
      args: cli.launcherArgs?.[generation],
    };
    const words =
      command ?? cli.upstream?.[generation](launch) ?? (generation === "july" ? cli.command : cli.unattended);
    this.launchesWithMessage = !command && cli.upstream !== undefined;
    const session = `swarmforge-${role}`;
    const env = { ...this.env, SWARMFORGE_ROLE: role, PATH: `${this.root}/swarmforge/scripts:${this.env.PATH}` };
    const shell = this.rig.launch(cli, { command: ["sh", "-i"], cwd, session, env, columns: 120, rows: 40 });
    write(`${this.root}/.swarmforge/tmux-socket`, `${shell.socket}\n`);
    this.startAgain = () => {
      shell.press("-l", `clear; ${words.map(shellWord).join(" ")}`);
      // An agent that was killed has left the terminal raw, where a return ends no line.
      shell.press("C-j");
    };
    this.startAgain();
  }

  agent(cli, role) {
    const socket = read(`${this.root}/.swarmforge/tmux-socket`).trim();
    const agent = new Agent({ cli, model: this.model, cwd: this.worktree(role), socket, pane: `=swarmforge-${role}:` });
    return Object.assign(agent, { role, wakes: () => agent.requests().filter(isWake) });
  }

  /** Waits on an agent's behalf, and shows the daemon's log beside its screen if that is in vain. */
  async waitFor(agent, condition, what, timeoutMs) {
    try {
      return await agent.until(condition, what, timeoutMs);
    } catch (error) {
      throw new Error(`${error.message.trimEnd()}\n${this.log().split("\n").slice(-15).join("\n")}`, {
        cause: error.cause,
      });
    }
  }

  reaches(agent, state) {
    const has = async () =>
      (await this.status()).roles.flatMap(({ workers }) => workers).find(({ name }) => name === agent.role).state ===
      state;
    return this.waitFor(agent, async () => (await has()) || Bun.sleep(200), `the state ${state}`);
  }

  /** Idle, and past any first message that it was started with. */
  async settled(agent) {
    // A CLI can look idle before it sends that.
    const hasFirstMessage = this.way === "up" ? agent.cli.name === "gemini" : this.launchesWithMessage;
    if (hasFirstMessage) await agent.request(() => true);
    for (let seen = -1; seen !== agent.requests().length; await Bun.sleep(500)) {
      seen = agent.requests().length;
      await agent.ready();
      await this.reaches(agent, "idle");
    }
  }

  logged = (pattern, from = 0) =>
    this.waitFor(this.coder, () => pattern.test(this.log().slice(from)), `${pattern} in the log`);

  /** Gives the mail's id. */
  mail = async (message = "hello") =>
    (await this.call("submit", "--role", "lead", "--to", "coder", "--message", message, "--json")).json.queued[0].id;

  completed = (count, timeoutMs) =>
    this.waitFor(
      this.coder,
      () => this.files("coder", "inbox/completed").length >= count,
      `${count} completed`,
      timeoutMs,
    );
}
