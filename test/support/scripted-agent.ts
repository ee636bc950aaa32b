// An agent that does nothing until it is woken, knows only upstream's script names, and acts only on what they print.
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";

const [transcript, forwardTo, clashes] = process.argv.slice(2);
const role = process.env.SWARMFORGE_ROLE;
let edits = 0;

function sh(command) {
  const { exitCode, stdout, stderr } = Bun.spawnSync(["sh", "-c", command]);
  appendFileSync(transcript, `${role}$ ${command}\n${stdout}${stderr}`);
  return { ok: exitCode === 0, out: stdout.toString(), err: stderr.toString() };
}

function resolving(command) {
  const result = sh(command);
  if (!result.err.includes("MERGE_CONFLICT")) return result;
  sh("git checkout --theirs . && git commit -qam Resolve");
  return resolving(command);
}

/** Gives what the last script printed. */
function work(printed) {
  for (const [line] of printed.matchAll(/^merge_and_process.*/gm)) resolving(line);
  if (!forwardTo || printed.includes("The inbound tree is the structure")) return sh("done_with_current.sh").out;
  const task = /^TASK_NAME: (.*)$/m.exec(printed)[1];
  writeFileSync(`${role}-${task}.txt`, `${edits++} ${/^COMMENT: (.*)$/m.exec(printed)?.[1] ?? ""}\n`);
  if (clashes) writeFileSync("shared.txt", `${role} ${task} ${edits}\n`);
  sh(`git add -A && git commit -qm '${role} did ${task}'`);
  mkdirSync("tmp", { recursive: true });
  writeFileSync("tmp/draft", `type: git_handoff\nto: ${forwardTo}\npriority: 50\ntask: ${task}\ncommit: HEAD\n`);
  let { out } = sh("swarm_handoff.sh tmp/draft");
  if (out.startsWith("AUDIT_REQUIRED")) ({ out } = sh("swarm_handoff.sh tmp/draft"));
  return out.includes("COMPLETED: ") ? out : sh("done_with_current.sh").out;
}

appendFileSync(transcript, `${role} is ready\n`);
for await (const line of console) {
  if (!line.includes("run ready_for_next.sh")) continue;
  let printed = resolving("ready_for_next.sh").out;
  while (/^(TASK: |MAIL_WAITING$)/m.test(printed))
    printed = /^TASK: /m.test(printed) ? work(printed) : resolving("ready_for_next.sh").out;
}
