// Stands in for Claude under `up`: a ruled input, and the hooks that its settings name. It records each turn.
// While the file `limit` exists its turns fail, and while `deaf` does, what its hooks say starts none.
import { appendFileSync, existsSync, readFileSync } from "node:fs";

const { SWARMFORGE_ROLE: role, AGENT_RECORDS: records } = process.env;
const args = process.argv.slice(2);
const { hooks } = JSON.parse(readFileSync(args[args.indexOf("--settings") + 1], "utf8"));
const record = (event) => appendFileSync(`${records}/${role}`, `${JSON.stringify(event)}\n`);
record({ started: { pid: process.pid, args } });

let input = "";
const RULE = "─".repeat(100);
const draw = () => process.stdout.write(`\x1b[H\x1b[J\n${RULE}\n❯ ${input}\n${RULE}\x1b[3;${input.length + 3}H`);

async function runHook(event, payload) {
  const stdin = Buffer.from(JSON.stringify({ session_id: "conversation-1", ...payload }));
  const child = Bun.spawn(["sh", "-c", hooks[event][0].hooks[0].command], { stdin, stderr: "pipe" });
  if ((await child.exited) !== 2) return;
  if (existsSync(`${records}/deaf`)) return runHook("Stop");
  turn(`hook: ${await child.stderr.text()}`);
}

function turn(line) {
  record({ line });
  const isLimited = existsSync(`${records}/limit`);
  Bun.spawnSync(["swarmforge", "claim"]);
  if (!isLimited) Bun.spawnSync(["swarmforge", "complete"]);
  runHook(isLimited ? "StopFailure" : "Stop");
}

process.stdin.setRawMode(true).setEncoding("utf8");
process.stdin.on("data", (keys) => {
  if (keys === "\r") turn(`typed: ${input}`);
  input = keys === "\r" ? "" : input + keys;
  draw();
});
draw();
runHook("SessionStart", { source: "startup" });
