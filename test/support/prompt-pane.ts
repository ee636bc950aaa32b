// Stands in for an agent's prompt: a return that follows text too closely is taken for part of a paste.
// It draws the screen file, with what has been typed in place of {input}. A {clock} in it keeps changing.
// {input|hint} shows the hint while nothing is typed. Where the file has a {stumble}, a return submits nothing, and
// only brings up what follows that.
import { appendFileSync, readFileSync } from "node:fs";

const [record, screenFile, returnDelayMs] = process.argv.slice(2);
const log = (event) => appendFileSync(record, `${JSON.stringify(event)}\n`);

let [line, lastText, shown, hasStumbled] = ["", 0, null, false];
const screens = () => readFileSync(screenFile, "utf8").split("{stumble}");
function draw() {
  const screen = screens()
    .at(hasStumbled ? -1 : 0)
    .replace(/\{input(?:\|(.*?))?\}/, (_, hint) => line || (hint ? `\x1b7${hint}\x1b8` : ""))
    .replace("{clock}", Date.now());
  if (screen !== shown) process.stdout.write(`\x1b[H\x1b[J${screen}`);
  shown = screen;
}

process.stdin.setRawMode(true).setEncoding("utf8");
process.stdin.on("data", (raw) => {
  const input = raw.replaceAll("\x1b[200~", "").replaceAll("\x1b[201~", "");
  log({ input, pasted: input !== raw });
  for (const key of input) {
    if (key === "\x15") line = "";
    else if (key !== "\r" && key !== "\n") [line, lastText] = [line + key, performance.now()];
    else if (screens().length > 1) hasStumbled = true;
    else if (line !== "" && performance.now() - lastText >= Number(returnDelayMs)) {
      log({ submitted: line });
      line = "";
    }
  }
  draw();
});
process.stdout.write("\x1b[?2004h");
draw();
setInterval(draw, 20);
process.stdout.write("", () => log({}));
