// Stands in for an agent's prompt: a return that follows text within 150 ms is taken for part of a paste.
import { appendFileSync, readFileSync } from "node:fs";

const [record, screenFile] = process.argv.slice(2);
const log = (event) => appendFileSync(record, `${JSON.stringify(event)}\n`);

let shown = null;
function draw() {
  const screen = readFileSync(screenFile, "utf8");
  if (screen !== shown) process.stdout.write(`\x1b[2J\x1b[H${screen}`);
  shown = screen;
}

let [line, lastText] = ["", 0];
process.stdin.setRawMode(true).setEncoding("utf8");
process.stdin.on("data", (input) => {
  log({ input });
  for (const key of input) {
    if (key !== "\r" && key !== "\n") [line, lastText] = [line + key, performance.now()];
    else if (line !== "" && performance.now() - lastText >= 150) {
      log({ submitted: line });
      line = "";
    }
  }
});
draw();
setInterval(draw, 20);
process.stdout.write("", () => log({}));
