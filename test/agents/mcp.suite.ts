// Each CLI, set up with the lines that docs/mcp.md gives for it.
import { expect, test } from "bun:test";
import { CHECKOUT } from "../support/program.ts";
import { edit, read, write } from "../support/scratch.ts";
import { headersOf } from "../support/swarm.ts";
import { isWake } from "./follower.ts";
import { LiveSwarm } from "./live-swarm.ts";
import { CHOSEN } from "./rig/clis.ts";

const PAGE = read(`${CHECKOUT}/docs/mcp.md`);

/** As each model must name them. */
const TOOL_NAMES = {
  claude: (name) => `mcp__swarmforge__${name}`,
  codex: (name) => `mcp__swarmforge.${name}`,
  gemini: (name) => `mcp_swarmforge_${name}`,
  opencode: (name) => `swarmforge_${name}`,
  copilot: (name) => `swarmforge-${name}`,
};

/** Some CLIs pass on a result's text, and some its JSON. */
const textOf = (result) => {
  const [, quoted] = /"text":\s*("(?:[^"\\]|\\.)*")/.exec(result) ?? [];
  return /^(TASK|MERGED|HANDOFF QUEUED|COMPLETED): /m.test(result) || !quoted ? result : JSON.parse(quoted);
};

for (const cli of CHOSEN) {
  test(`${cli.name}, up: a task passes through its MCP tools, and no dialog opens`, async () => {
    const swarm = new LiveSwarm(cli, "up");
    await swarm.call("init", "planner", "coder", "reviewer", "--agent", cli.name);
    const line = RegExp(`^window coder ${cli.name} .*`, "m").exec(PAGE)?.[0];
    if (line) edit(`${swarm.root}/swarmforge/swarmforge.conf`, /^window coder .*/m, () => line);
    const [, path, settings] =
      RegExp(`\`~/(\\S*${cli.name}\\S*\\.json)\`[^\`]*\`\`\`json\n(.*?)\`\`\``, "s").exec(PAGE) ?? [];
    if (path)
      write(
        `${swarm.rig.home}/${path}`,
        JSON.stringify({ ...JSON.parse(read(`${swarm.rig.home}/${path}`)), ...JSON.parse(settings) }),
      );

    const [seen, steps] = [[], []];
    const calling = (name, input = {}) => ({ tool: TOOL_NAMES[cli.name](name), input });
    swarm.model.script = (request) => {
      if (request.result === undefined) return isWake(request) ? calling("claim") : undefined;
      seen.push(textOf(request.result));
      const told = seen.at(-1).matchAll(/^(FIRST|THEN): call the (\w+) tool(?: with (.*))?/gm);
      for (const [, token, name, input = "{}"] of told) {
        if (token === "THEN" && name === "submit") steps.push({ run: "git commit --allow-empty -m Mine" });
        steps.push(calling(name, JSON.parse(input)));
      }
      return steps.shift();
    };
    await swarm.call("up", "coder");
    const coder = swarm.agent(cli, "coder");
    await swarm.settled(coder);
    // Gemini's first message has the server's instructions, which read like a wake.
    seen.length = 0;
    swarm.commit("planner");
    await swarm.call("submit", "--to", "coder", "--task", "login");
    await swarm.waitFor(
      coder,
      () => seen.length > 0 && steps.length === 0 && /^COMPLETED|rror/m.test(seen.at(-1)),
      "the last call",
      40_000,
    );
    expect(seen.map((text) => /^(TASK|MERGED|HANDOFF QUEUED|COMPLETED): /m.exec(text)?.[1])).toEqual([
      "TASK",
      "MERGED",
      undefined,
      "HANDOFF QUEUED",
      "COMPLETED",
    ]);
    await swarm.waitFor(coder, () => swarm.files("reviewer", "inbox/new").length > 0, "the reviewer's mail");
    expect(headersOf(swarm.files("reviewer", "inbox/new")[0]).task).toBe("login");
  }, 240_000);
}
