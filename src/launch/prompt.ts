// What an agent is told at its start: the protocol, then its role.

import { CONSTITUTION_PATH, isUpstreamProject, rolePromptPath, sourceRoot } from "../project/layout.ts";
import type { Project } from "../project/project.ts";
import type { Worker } from "../project/roles.ts";
import { exists, readText } from "../system/fs/read.ts";
import { linesToText } from "../text/lines.ts";

function protocolLines(project: Project, { name, role }: Worker): string[] {
  const { root, roles, pipeline } = project;
  // Beside upstream's scripts, claim prints what they print.
  const steps = isUpstreamProject(root)
    ? `First run any merge_and_process line of the PAYLOAD. Do your part, commit, and run \`swarmforge submit --to ${pipeline.next(role).name} --task TASK_NAME\`, unless the work has no TASK_NAME or comes back finished. Then run \`swarmforge complete\`, unless submit has printed COMPLETED.`
    : "Run each FIRST: command, do your part, commit, then run each THEN: command. Stop at a refusal or AUDIT_REQUIRED, and do what it says.";
  return [
    `You are ${name}${name === role.name ? "" : `, one ${role.name} of several,`} in a pipeline of agents: ${roles.map((own) => own.name).join(", then ")}. This prompt is "your role and constitution".`,
    "When you are told of mail, or see MAIL_WAITING, run `swarmforge claim` in this folder. TASK: or BATCH:, from any command, is your work. At NO_TASK, stop.",
    `${steps} Run each command by itself, as it stands.`,
    ...(role === pipeline.first
      ? []
      : ['If the work before yours is faulty, send it back instead: `swarmforge return --message "WHAT TO MEND"`.']),
    'To tell a role something: `swarmforge submit --to ROLE --message "TEXT"`.',
  ];
}

/** An upstream project's constitution states the protocol, so the prompt only points to it. */
function upstreamLines({ profile }: Project, { role }: Worker): string[] {
  const managed = [
    "Write each handoff draft under tmp/ in your own worktree.",
    "A task's document, where it has one, is tasks/<task name>.md. Read it before you start on the task.",
    "If a claim stops at a merge conflict, resolve the conflict, commit, and claim again.",
  ];
  return [
    `Read ${CONSTITUTION_PATH} and every file that it refers to, and obey them.`,
    `Then read ${rolePromptPath(role.name)} and every file that it refers to, and obey those too.`,
    ...(profile.draft.inTmp ? managed : []),
  ];
}

export function promptFor(project: Project, worker: Worker): string {
  const root = sourceRoot(project.root);
  const own = readText(`${root}/${rolePromptPath(worker.role.name)}`)
    ?.replaceAll("\r\n", "\n")
    .trim();
  const lines = exists(`${root}/${CONSTITUTION_PATH}`)
    ? upstreamLines(project, worker)
    : protocolLines(project, worker);
  return linesToText([...lines, ...(own ? ["", own] : [])]);
}
