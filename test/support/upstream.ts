import { cpSync } from "node:fs";
import { git } from "./program.ts";
import { scratchFolder, write } from "./scratch.ts";
import { makeRepository, Swarm } from "./swarm.ts";

const VARIANTS = ["ready_for_next", "done_with_current"].flatMap((name) => [name, `${name}_task`, `${name}_batch`]);
const JULY = ["swarm_handoff", "stop_handoff_daemon", ...VARIANTS];

/** Stand-ins that fail, so a test that passes never ran one. */
export function addUpstreamScripts(root, generation) {
  const twins = generation === "july" ? JULY : [...JULY, "merge_and_process", "pack_board"];
  for (const script of [...twins.flatMap((twin) => [`${twin}.sh`, `${twin}.bb`]), "handoffd.bb", "handoff_lib.bb"]) {
    write(`${root}/swarmforge/scripts/${script}`, `#!/bin/sh\necho "upstream's ${script}" >&2; exit 99\n`, 0o755);
  }
}

/** A project as upstream's installer leaves it. */
export function upstreamProject(generation, conf, name = "it's my $project") {
  const swarm = new Swarm(makeRepository(`${scratchFolder()}/${name}`));
  addUpstreamScripts(swarm.root, generation);
  write(`${swarm.root}/swarmforge/swarmforge.conf`, conf);
  write(`${swarm.root}/.gitignore`, "swarmforge/\ntasks/\ntmp/\n");
  git(swarm.root, "add", ".");
  git(swarm.root, "commit", "-qm", "Add the swarm");
  return swarm;
}

/** The launcher's steps that concern us: the table, the worktrees, and a copy of the scripts in each. */
export function launchFolders(swarm) {
  for (const { worktree } of swarm.ok("init", "--json").json.roles) {
    if (worktree !== swarm.root)
      cpSync(`${swarm.root}/swarmforge/scripts`, `${worktree}/swarmforge/scripts`, { recursive: true });
  }
}
