import { withStandIn } from "./launched.ts";
import { BINARY, CHECKOUT } from "./program.ts";
import { cleanUp, until, write } from "./scratch.ts";
import { makeSwarm } from "./swarm.ts";

const AGENT = `case $SWARMFORGE_ROLE in
  reviewer) printf "Drop the staging database? (y/n) " ;;
  coder | coder@2) while sleep 0.2; do echo "step $((n += 1))"; done ;;
  *) printf "> " ;;
esac; exec cat`;
const COLOURS = { 1: "#ffffff", 2: "#8b949e", 31: "#ff7b72", 32: "#56d364", 33: "#e3b341", 36: "#76d4ee" };
const [CELL, ROW, MARGIN] = [8.4, 18, 16];

async function colouredStatus() {
  const swarm = withStandIn(makeSwarm(["planner", "coder:3", "reviewer"]), ["sh", "-c", AGENT]);
  swarm.configure({ wake: { enabled: false, allowShell: true } });
  swarm.ok("init", "--agent", "stand-in");
  swarm.ok("up");
  const start = (name, ...workers) => {
    swarm.ok("task", name);
    for (const worker of workers) {
      swarm.okAs(worker, "claim", "--wait");
      swarm.follow(worker);
    }
  };
  swarm.deliver = () => {};
  start("login", "planner", "coder@3");
  for (const [name, worker] of Object.entries({ search: "coder", export: "coder@2" })) {
    start(name, "planner");
    swarm.okAs(worker, "claim", "--wait");
  }
  swarm.ok("task", "logout", "--after", "login");
  await until(() => /coder +busy.*coder@2 +busy.*coder@3 +idle/s.test(swarm.ok("status").out));
  swarm.tmux("new-session", "-d", "-s", "picture", "-x", "80", "-y", "30", "-c", swarm.root, `${BINARY} status; cat`);
  const screen = () => swarm.tmux("capture-pane", "-e", "-p", "-t", "picture").out.trimEnd();
  await until(() => screen().includes("Daemon running"));
  const text = screen();
  swarm.tmux("kill-session", "-t", "picture");
  return text;
}

/** Each word is placed by its column, so that tables line up in any font. */
function svgOf(screen) {
  let colour = 0;
  const rows = screen.split("\n").map((line, row) => {
    let column = 0;
    const words = line.split("\x1b").flatMap((piece, index) => {
      const [, code, text] = index === 0 ? [0, colour, piece] : /^\[(?:\d+;)*(\d+)m(.*)/.exec(piece);
      // tmux follows a dim or bold with the codes for the default colours.
      if (code !== "49" && (code !== "39" || colour > 2)) colour = code;
      const start = column;
      column += text.length;
      const fill = COLOURS[colour] ? ` fill="${COLOURS[colour]}"` : "";
      return [...text.matchAll(/\S+( \S+)*/g)].map(
        (run) =>
          `<tspan x="${(MARGIN + (start + run.index) * CELL).toFixed(1)}"${fill}>${Bun.escapeHTML(run[0])}</tspan>`,
      );
    });
    return words.length > 0 ? `<text y="${MARGIN + (row + 0.75) * ROW}">${words.join("")}</text>\n` : "";
  });
  const size = `width="${80 * CELL + 2 * MARGIN}" height="${rows.length * ROW + 2 * MARGIN}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="Menlo, 'DejaVu Sans Mono', monospace" font-size="14" fill="#d1d7dd">
<title>swarmforge status</title>
<rect ${size} rx="8" fill="#161b22"/>
${rows.join("")}</svg>
`;
}

write(`${CHECKOUT}/docs/status.svg`, svgOf(await colouredStatus().finally(cleanUp)));
