import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { basename } from "node:path";
import { shellLine } from "../../src/text/wording.ts";
import { CHECKOUT, ENV, exec, git, launch, PROGRAM, succeeded, swarmforge } from "./program.ts";
import { age, edit, read, scratchFolder, until, write } from "./scratch.ts";

/** A project on disk, driven through the program under test. */
export class Swarm {
  commits = 0;

  constructor(root) {
    this.root = root;
  }

  state = (name) => `${this.root}/.swarmforge/${name}`;

  worktree(role) {
    return read(this.state("roles.tsv"))
      .split("\n")
      .map((row) => row.split("\t"))
      .find(([name]) => name === role)[2];
  }

  folder = (role, name) => `${this.worktree(role)}/.swarmforge/handoffs/${name}`;

  /** The handoffs in one of a role's folders, batches included, in name order. */
  files(role, name) {
    const folder = this.folder(role, name);
    const names = existsSync(folder) ? readdirSync(folder, { recursive: true }) : [];
    return names
      .filter((file) => file.endsWith(".handoff"))
      .sort()
      .map((file) => `${folder}/${file}`);
  }

  names = (role, name) => this.files(role, name).map((path) => basename(path));

  /** As the operator, in the root. */
  run = (...args) => swarmforge(args, { cwd: this.root });
  ok = (...args) => succeeded(this.run(...args));

  /** As an agent, in its worktree. */
  as = (role, ...args) => swarmforge(args, { cwd: this.worktree(role), env: { SWARMFORGE_ROLE: role } });
  okAs = (role, ...args) => succeeded(this.as(role, ...args));
  start = (role, ...args) =>
    launch([...PROGRAM, ...args], { cwd: this.worktree(role), env: { SWARMFORGE_ROLE: role } });

  draft(role, text) {
    return this.as(role, "submit", write(`${this.worktree(role)}/tmp/draft.txt`, text));
  }

  /** Gives the path in the outbox. */
  note(from, to, message = "hello", priority = "50") {
    return queuedPath(this.okAs(from, "submit", "--to", to, "--message", message, "--priority", priority));
  }

  commit(role, file = `work-${++this.commits}.txt`, text = `${role} ${this.commits}\n`) {
    const cwd = this.worktree(role);
    write(`${cwd}/${file}`, text);
    git(cwd, "add", "--", file);
    git(cwd, "commit", "-qm", `Work of ${role}`);
    return git(cwd, "rev-parse", "--short=10", "HEAD");
  }

  /** Merges the commits of the role's current work, as its payload says to. */
  merge(role) {
    for (const { from, commit } of this.files(role, "inbox/in_process").map(headersOf))
      if (commit) this.okAs(role, "merge", from, commit);
    return this;
  }

  /** Submits HEAD, passing any audit gate. Gives the last call's result. */
  send(from, to, task) {
    const submit = () => this.okAs(from, "submit", "--to", to, "--task", task);
    const first = submit();
    return first.out.startsWith("AUDIT_REQUIRED") ? submit() : first;
  }

  handOff(from, to, task) {
    this.commit(from);
    return queuedPath(this.send(from, to, task));
  }

  deliver = () => this.ok("daemon", "--once");
  configure = (config) => write(this.state("config.json"), JSON.stringify(config));
  log = () => (existsSync(this.state("daemon/handoffd.log")) ? read(this.state("daemon/handoffd.log")) : "");

  async daemon(env) {
    const daemon = launch([...PROGRAM, "daemon"], { cwd: this.root, env });
    const pidFile = this.state("daemon/handoffd.pid");
    await until(() => existsSync(pidFile) && read(pidFile) === `${daemon.pid}\n`);
    return daemon;
  }

  stateOf = (role) => this.ok("status", "--json").json.roles.find((row) => row.role === role).workers[0].state;
  stalls = (role) => this.ok("status", "--json").json.stalls.filter((stall) => stall.role === role && !stall.idle);

  findings = (...flags) => this.run("doctor", "--json", ...flags).json.findings;
  /** Errors and warnings, but for those that only say the swarm is not running. */
  faults = () =>
    this.findings().filter(
      ({ severity, code }) => severity !== "info" && !["daemon-down", "mail-unclaimed", "project-moved"].includes(code),
    );

  /** By name: `state role`, or `done` or `cancelled`. */
  tasks() {
    const { tasks } = this.ok("status", "--json").json;
    return Object.fromEntries(tasks.map((task) => [task.name, placeOf(task)]));
  }

  /** Runs a line as an agent's shell would, with `swarmforge` on its PATH. */
  shell(role, line, cwd = this.worktree(role)) {
    const bin = `${this.root}/.swarmforge/test-bin`;
    if (!existsSync(bin)) write(`${bin}/swarmforge`, `#!/bin/sh\nexec ${shellLine(PROGRAM)} "$@"\n`, 0o755);
    return exec(["sh", "-c", line], { cwd, env: { PATH: `${bin}:${ENV.PATH}` } });
  }

  /** Claims, and takes each step that it is told to, but for those that match `skipping`. Then delivers. */
  follow(role, skipping = /^$/) {
    const { out } = this.okAs(role, "claim");
    const take = (line) => {
      const result = succeeded(this.shell(role, line));
      return result.out.startsWith("AUDIT_REQUIRED") ? succeeded(this.shell(role, line)) : result;
    };
    for (const line of linesOf(out, "FIRST")) if (!skipping.test(line)) take(line);
    const steps = linesOf(out, "THEN");
    const commit = steps.some((line) => line.includes(" submit ")) ? this.commit(role) : undefined;
    const results = steps.filter((line) => !skipping.test(line)).map(take);
    this.deliver();
    return { out, commit, results };
  }

  cards() {
    const rows = this.ok("board", "list").out.split("\n").filter(Boolean);
    return Object.fromEntries(rows.map((row) => row.split("\t").slice(0, 2)));
  }
}

export const placeOf = ({ state, role }) => (state === "done" || state === "cancelled" ? state : `${state} ${role}`);

export const linesOf = (text, token) => [...text.matchAll(RegExp(`^${token}: (.*)$`, "gm"))].map(([, rest]) => rest);

export const queuedPath = ({ out }) => /^HANDOFF QUEUED: (.*)$/m.exec(out)[1];

export function headersOf(path) {
  const lines = read(path).split("\n\n")[0].split("\n");
  return Object.fromEntries(lines.map((line) => [line.slice(0, line.indexOf(":")), line.slice(line.indexOf(":") + 2)]));
}

export function makeRepository(root) {
  mkdirSync(root, { recursive: true });
  git(root, "init", "-qb", "main");
  write(`${root}/README.md`, "A project\n");
  git(root, "add", ".");
  git(root, "commit", "-qm", "Start");
  return root;
}

/** `propagation` gives roles an eighth column, which selects the managed profile. */
export function makeSwarm(
  roles = ["lead", "coder", "reviewer"],
  { profile, propagation, name = "project", parent } = {},
) {
  const swarm = new Swarm(makeRepository(`${scratchFolder(parent)}/${name}`));
  swarm.ok("init", ...roles, ...(profile ? ["--profile", profile] : []));
  if (propagation)
    edit(swarm.state("roles.tsv"), /^([^\t]+).*$/gm, (row, role) => `${row}\t${propagation[role] ?? "forward-only"}`);
  age(swarm.state("roles.tsv"));
  return swarm;
}

/** A project with these tasks, each taken by obedient agents as far as the queue of `role`. */
export function withTasksAt(role, names, roles = ["planner", "coder", "qa"], options = {}) {
  const swarm = makeSwarm(roles, options);
  const earlier = roles.map((typed) => typed.split(":")[0]);
  for (const name of names) {
    swarm.ok("task", name, "--text", `Build ${name}.`);
    swarm.deliver();
    for (const before of earlier.slice(0, earlier.indexOf(role))) swarm.follow(before);
  }
  return swarm;
}

/** The tree that upstream's July scripts left. With `pointed`, its paths name the folder it is unpacked in. */
export function julySwarm({ pointed = true } = {}) {
  const swarm = new Swarm(scratchFolder());
  succeeded(exec(["tar", "xzf", `${CHECKOUT}/test/fixtures/july-tree.tar.gz`], { cwd: swarm.root }));
  if (pointed) age(edit(swarm.state("roles.tsv"), /\/srv\/demo/g, swarm.root));
  return swarm;
}

/** A handoff as a person might write it, old enough to count as still. */
export function handWritten(path, headers, body = "Do it.\n") {
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\n`);
  return age(write(path, `${lines.join("")}\n${body}`));
}
