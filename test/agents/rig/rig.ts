import { mkdirSync } from "node:fs";
import { ENV, git } from "../../support/program.ts";
import { cleanUp, onCleanUp, scratchFolder, write } from "../../support/scratch.ts";
import { Tmux } from "../../support/tmux.ts";
import { Agent } from "./agent.ts";
import { Model } from "./model.ts";
import { endProcessesOf } from "./processes.ts";

// tmux would keep the CLIs running after an interrupted run.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => cleanUp().finally(() => process.exit(130)));

/** A git project, a HOME set up for `clis`, and their model. Whatever is started with `env` ends with the test. */
export class Rig {
  #tmux;

  constructor(clis, { script, trusted = true } = {}) {
    // Codex's sandbox leaves /tmp writable, which would hide faults.
    this.folder = scratchFolder("/var/tmp");
    this.root = `${this.folder}/project`;
    this.home = `${this.folder}/home`;
    mkdirSync(this.home);
    write(`${this.root}/README.md`, "A project\n");
    git(this.root, "init", "-q", "-b", "main");
    git(this.root, "add", ".");
    git(this.root, "commit", "-q", "-m", "Start");

    this.model = new Model(script);
    this.env = { ...ENV, HOME: this.home, LANG: "C.UTF-8", SHELL: "/bin/bash" };
    for (const cli of [clis].flat()) {
      const url = `${this.model.url}/${cli.name}`;
      Object.assign(this.env, cli.prepare({ home: this.home, root: this.root, url, trusted }));
    }
    onCleanUp(() => endProcessesOf(this.home));
  }

  get tmux() {
    this.#tmux ??= new Tmux(undefined, "set -g status off\nset -g remain-on-exit on");
    return this.#tmux;
  }

  /** Starts a CLI in a session of its own, and does not wait for it. */
  launch(cli, { command = cli.command, cwd = this.root, session = cli.name, columns = 80, rows = 24, env } = {}) {
    const variables = Object.entries({ ...this.env, ...env }).map(([name, value]) => `${name}=${value}`);
    const options = ["-d", "-P", "-F", "#{pane_id}", "-x", `${columns}`, "-y", `${rows}`, "-s", session, "-c", cwd];
    const pane = this.tmux.run("new-session", ...options, "env", ...variables, ...command).trim();
    return new Agent({ cli, model: this.model, cwd, socket: this.tmux.socket, pane });
  }

  async start(cli, options) {
    const agent = this.launch(cli, options);
    await agent.ready();
    return agent;
  }

  /** Starts a CLI, and brings it to one of its dialogs. The rig must have been made with `dialog.trusted`. */
  async startIn(cli, dialog, options) {
    for (const [path, text] of Object.entries(dialog.files ?? {})) write(`${this.root}/${path}`, text);
    const agent = this.launch(cli, { command: dialog.command, env: dialog.env, ...options });
    if (!dialog.atStart) await agent.ready();
    await agent.open(dialog);
    return agent;
  }
}
