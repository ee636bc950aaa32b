import { existsSync, renameSync } from "node:fs";
import { exec, succeeded } from "./program.ts";
import { onCleanUp, read, scratchFolder, until, write } from "./scratch.ts";

export const NO_TMUX = !Bun.which("tmux");

/** A tmux server of the test's own. A socket's path must be short, so it lies in /tmp. */
export class Tmux {
  constructor(swarm, settings = "") {
    this.folder = scratchFolder("/tmp");
    this.socket = `${this.folder}/socket`;
    this.conf = write(`${this.folder}/conf`, `set -g exit-empty off\nset -g default-shell /bin/sh\n${settings}\n`);
    onCleanUp(() => exec(["tmux", "-S", this.socket, "kill-server"]));
    this.run("start-server");
    if (swarm) write(swarm.state("tmux-socket"), `${this.socket}\n`);
  }

  run = (...args) =>
    succeeded(exec(["tmux", "-u", "-f", this.conf, "-S", this.socket, ...args], { env: { LC_ALL: "C.UTF-8" } })).out;
  screen = (session) => this.run("capture-pane", "-p", "-t", `=${session}:`);

  session(name, command, cwd = this.folder) {
    this.run("new-session", "-d", "-x", "80", "-y", "40", "-s", name, "-c", cwd, ...command);
  }

  /** A pane that behaves like an agent's prompt, and records what reaches it. `open` makes the pane. It is run `as` a name. */
  async prompt(
    name,
    {
      screen = "> {input}",
      returnDelayMs = 150,
      as = "stand-in",
      open = (command) => this.session(name, command),
    } = {},
  ) {
    const record = `${this.folder}/${name}.log`;
    const screenFile = write(`${this.folder}/${name}.screen`, screen);
    const program = write(`${this.folder}/${name}/${as}.js`, read(`${import.meta.dir}/prompt-pane.ts`));
    open([process.execPath, program, record, screenFile, `${returnDelayMs}`]);
    await until(() => existsSync(record) && read(record) !== "");
    const events = () =>
      read(record)
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line));
    return {
      typed: () =>
        events()
          .map(({ input = "" }) => input)
          .join(""),
      pasted: () => events().flatMap(({ input, pasted }) => (pasted ? input : [])),
      submitted: () => events().flatMap(({ submitted }) => submitted ?? []),
      show: (text) => renameSync(write(`${screenFile}.new`, text), screenFile),
    };
  }

  /** Attaches a client, as a person would, from the pane of a second server. Gives that server. */
  async attach(session, ...flags) {
    const outer = new Tmux();
    outer.session("person", ["env", "-u", "TMUX", "tmux", "-S", this.socket, "attach", ...flags, "-t", `=${session}`]);
    await until(() => this.run("list-clients") !== "");
    return outer;
  }
}
