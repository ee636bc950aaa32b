import { existsSync } from "node:fs";
import { shellWord } from "../../src/text/wording.ts";
import { ENV, exec, swarmforge } from "./program.ts";
import { onCleanUp, read, scratchFolder, write } from "./scratch.ts";
import { makeRepository, Swarm } from "./swarm.ts";

/** Gives a project what `up` needs: an agent called `stand-in` on PATH, and a place for its tmux socket. */
export function withStandIn(swarm, script = [process.execPath, `${import.meta.dir}/line-agent.ts`]) {
  const [folder, sockets] = [scratchFolder(), scratchFolder("/tmp")];
  write(`${folder}/bin/stand-in`, `#!/bin/sh\nexec ${script.map(shellWord).join(" ")} "$@"\n`, 0o755);
  const env = {
    PATH: `${folder}/bin:${ENV.PATH}`,
    AGENT_RECORDS: folder,
    TMUX_TMPDIR: sockets,
    SWARMFORGE_PREVENT_SLEEP: "0",
  };
  const events = (role, kind) =>
    (existsSync(`${folder}/${role}`) ? read(`${folder}/${role}`) : "")
      .split("\n")
      .flatMap((line) => (line && JSON.parse(line)[kind]) || []);
  swarm.run = (...args) => swarmforge(args, { cwd: swarm.root, env });
  onCleanUp(() => swarm.run("down"));
  return Object.assign(swarm, {
    env,
    bin: `${folder}/bin`,
    conf: `${swarm.root}/swarmforge/swarmforge.conf`,
    starts: (role) => events(role, "started"),
    partingServers: (role) => events(role, "parting"),
    lines: (role) => events(role, "line"),
    tmux: (...args) => exec(["tmux", "-S", read(swarm.state("tmux-socket")).trim(), ...args]),
  });
}

export function launchable(roles = ["planner", "coder"], name = "it's a #{project}") {
  const swarm = withStandIn(new Swarm(makeRepository(`${scratchFolder()}/${name}`)));
  swarm.ok("init", ...roles, "--agent", "stand-in");
  return swarm;
}

/** A process that has ended but was never waited for counts as ended. */
export const isRunning = (pid) => /^[^Z]/.test(exec(["ps", "-o", "state=", "-p", `${pid}`]).out);
