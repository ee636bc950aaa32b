// An agent for `up` to start. It records how it was started, and follows its prompt whenever it is woken.
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";

const { SWARMFORGE_ROLE: role, SWARMFORGE_PROMPT: promptFile, AGENT_RECORDS: records } = process.env;
const prompt = readFileSync(promptFile, "utf8");
const record = (event) => appendFileSync(`${records}/${role}`, `${JSON.stringify(event)}\n`);
const run = (...command) => Bun.spawnSync(command).stdout.toString();
const args = process.argv.slice(2);

// A server that detaches itself, as Codex's does.
const detach = () => Number(run("sh", "-c", "nohup sleep 600 >/dev/null 2>&1 & echo $!"));
const server = args.includes("--server") && detach();
if (args.includes("--parting-server"))
  process.on("SIGTERM", () => {
    record({ parting: detach() });
    process.exit();
  });
record({ started: { pid: process.pid, server, args, prompt, cwd: process.cwd(), env: { ...process.env } } });
if (args.includes("--fail")) {
  console.log("No licence was found.");
  process.exit(1);
}

function take(line) {
  const printed = run("sh", "-c", line);
  return /^(AUDIT_REQUIRED)/.test(printed)
    ? take(line)
    : /^MAIL_WAITING/m.test(printed)
      ? run("swarmforge", "claim")
      : printed;
}

function work(printed) {
  const follow = (token) => [...printed.matchAll(RegExp(`^${token}: (.*)`, "gm"))].map(([, line]) => take(line));
  follow("FIRST");
  const task = /^THEN: .* --task (.*)/m.exec(printed)?.[1];
  if (task) {
    writeFileSync(`${role}-${task}.txt`, "done\n");
    run("git", "add", `${role}-${task}.txt`);
    run("git", "commit", "-qm", `${role} did ${task}`);
  }
  return follow("THEN").at(-1);
}

process.stdout.write("> ");
for await (const line of console) {
  record({ line });
  if (!args.includes("--lazy"))
    for (let printed = run("swarmforge", "claim"); /^TASK: /m.test(printed);) printed = work(printed);
  process.stdout.write("> ");
}
