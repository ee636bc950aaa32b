// What an agent is told at its start: the protocol, then its role.

import { CONSTITUTION_PATH, rolePromptPath } from "../project/layout.ts";
import type { Project } from "../project/project.ts";
import type { Worker } from "../project/roles.ts";
import { exists, readText } from "../system/fs/read.ts";
import { linesToText } from "../text/lines.ts";

function protocolLines({ roles, pipeline, profile }: Project, { role }: Worker): string[] {
  const finishedBy = pipeline.last?.name;
  return [
    `You are ${role.name}, one role in a pipeline of agents: ${roles.map(({ name }) => name).join(", then ")}.`,
    "Work in the folder that you were started in, and run each command below by itself, as it stands.",
    "",
    "You get your work by running `swarmforge claim`. Wait until you are told that there is mail.",
    "- NO_TASK: stop. You will be told when there is more.",
    '- TASK: or BATCH: is your work. "Your role and constitution" is this prompt.',
    profile.claim.merges
      ? "- Any commit that its PAYLOAD names has been merged for you."
      : "- Where a PAYLOAD has a line `merge_and_process SENDER COMMIT`, first run `swarmforge merge SENDER COMMIT`.",
    `If the work has a TASK_NAME, do your part, commit, and run \`swarmforge submit --to ${pipeline.next(role).name} --task TASK_NAME\`.`,
    ...(role === pipeline.first
      ? [`A git_handoff FROM ${finishedBy} is finished work: only merge it, and hand nothing on.`]
      : []),
    ...(profile.send.propagates
      ? ['Hand nothing on for a PAYLOAD that says "The inbound tree is the structure".']
      : []),
    "Hand nothing on for work without a TASK_NAME.",
    "Then run `swarmforge complete`, unless submit has printed COMPLETED.",
    "If a command prints TASK: or BATCH:, that is your next work. If it prints MAIL_WAITING, claim again.",
    "If a command prints AUDIT_REQUIRED or an error, do what it says.",
    'To tell a role something, in up to 80 characters: `swarmforge submit --to ROLE --message "TEXT"`.',
  ];
}

/** There the constitution has the protocol, in the words of upstream's scripts. */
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
  const { root } = project;
  const own = readText(`${root}/${rolePromptPath(worker.role.name)}`)
    ?.replaceAll("\r\n", "\n")
    .trim();
  const lines = exists(`${root}/${CONSTITUTION_PATH}`)
    ? upstreamLines(project, worker)
    : protocolLines(project, worker);
  return linesToText([...lines, ...(own ? ["", own] : [])]);
}
