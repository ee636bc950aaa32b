import { expect, test } from "bun:test";
import { joined, makeHome } from "../support/machines.ts";
import { git } from "../support/program.ts";
import { becomes, edit, read, write } from "../support/scratch.ts";
import { headersOf } from "../support/swarm.ts";
import { eachAgent, LiveSwarm } from "./live-swarm.ts";
import { CHOSEN } from "./rig/clis.ts";
import { processesOf } from "./rig/processes.ts";

const ROLES = ["planner", "coder", "reviewer"];

/** The daemon and the tmux server have been told to end, and may take a moment over it. */
const leavesNothingRunning = ({ rig }) => becomes(() => processesOf(rig.home), []);

async function approveAsPerson(swarm, agent, question) {
  await swarm.reaches(agent, "asking");
  agent.press("Enter");
  await agent.until((screen) => !agent.shows(question, screen), "the question to close");
}

/** Gives the swarm a task, and expects each role's commit on the root's branch, with nothing left over. */
async function expectTaskToPass(swarm, clis, generation) {
  await swarm.call("task", "login", "--text", "Let users sign in with a passkey.");
  for (const [index, count] of [
    [0, 1],
    [1, 1],
    [2, 1],
    [0, 2],
  ]) {
    const [role, agent] = [ROLES[index], swarm.agent(clis[index], ROLES[index])];
    const question = generation === "september" && clis[index].asksAboutPayload;
    const isDone = async (screen) => {
      if (question && agent.shows(question, screen)) await approveAsPerson(swarm, agent, question);
      return swarm.files(role, "inbox/completed").length >= count;
    };
    await swarm.waitFor(agent, isDone, `${role} to complete`, 120_000);
  }
  expect(git(swarm.root, "log", "-3", "--format=%s")).toBe("login-for-planner\nlogin-for-reviewer\nlogin-for-coder");
  expect(swarm.cards()).toEqual({ login: "done" });
  for (const role of ROLES.slice(1)) expect(git(swarm.worktree(role), "status", "--porcelain")).toBe("");
  expect(git(swarm.root, "status", "--porcelain").replace(/\?\? (swarmforge|tasks)\/\s*/g, "")).toBe("");
  expect((await swarm.status()).stalls.filter(({ idle }) => !idle)).toEqual([]);
}

async function firstDay(clis) {
  const swarm = new LiveSwarm([...new Set(clis)], "up");
  await swarm.call("init", ...ROLES, "--agent", clis[0].name);
  const conf = `${swarm.root}/swarmforge/swarmforge.conf`;
  for (const [index, cli] of clis.entries())
    if (cli !== clis[0]) edit(conf, `${ROLES[index]} ${clis[0].name}`, `${ROLES[index]} ${cli.name}`);
  await swarm.call("up");
  await expectTaskToPass(swarm, clis);
  await swarm.call("down");
  await leavesNothingRunning(swarm);
}

eachAgent(
  "a task passes through three roles",
  async (cli, way) => {
    if (way === "up") return firstDay([cli, cli, cli]);
    const swarm = new LiveSwarm(cli, way);
    swarm.addUpstream("september", ROLES);
    await swarm.call("init", ...ROLES);
    await swarm.call("install");
    for (const role of ROLES) swarm.launchByShell(cli, role, "september");
    // With no launcher's first message, an agent has not read its role.
    swarm.follower.instructionsFor = (cwd) =>
      read(`${swarm.root}/swarmforge/roles/${ROLES.find((role) => swarm.worktree(role) === cwd)}.prompt`);
    await swarm.call("daemon", "--detach");
    await expectTaskToPass(swarm, [cli, cli, cli], "september");
  },
  400_000,
);

for (const start of CHOSEN.length > 1 ? [0, 2] : []) {
  const clis = ROLES.map((_, index) => CHOSEN[(start + index) % CHOSEN.length]);
  test(`a mix, up: a task passes through ${clis.map(({ name }) => name).join(", ")}`, () => firstDay(clis), 400_000);
}

// Each CLI is in one pool as its first worker, and in another as a further one, whose queue is outside its worktree.
for (const [index, first] of (CHOSEN.length > 1 ? CHOSEN : []).entries()) {
  const second = CHOSEN[(index + 1) % CHOSEN.length];
  test(`a pool, up: ${first.name} and ${second.name} share one role's tasks`, async () => {
    const swarm = new LiveSwarm([first, second], "up");
    await swarm.call("init", "lead", "coder:2", "--agent", first.name);
    edit(`${swarm.root}/swarmforge/swarmforge.conf`, `coder@2 ${first.name}`, `coder@2 ${second.name}`);
    await swarm.call("up", "coder", "coder@2");
    const agents = [swarm.agent(first, "coder"), swarm.agent(second, "coder@2")];
    for (const agent of agents) await swarm.settled(agent);
    const names = ["a", "b", "c", "d", "e", "f"];
    for (const name of names) await swarm.call("submit", "--role", "lead", "--to", "coder", "--task", name);
    const isOver = () =>
      swarm.files("coder", "inbox/completed").length === names.length &&
      swarm.files("lead", "inbox/new").length === names.length;
    await swarm.waitFor(agents[1], isOver, "all the tasks to come back", 240_000);
    const results = swarm.files("lead", "inbox/new").map(headersOf);
    expect(results.map(({ task }) => task).sort()).toEqual(names);
    expect(new Set(results.map(({ from, sent_by }) => `${from} ${sent_by}`))).toEqual(
      new Set(["coder coder", "coder coder@2"]),
    );
    await swarm.call("down");
    await leavesNothingRunning(swarm);
  }, 400_000);
}

for (const cli of CHOSEN) {
  test(`${cli.name}, up: an agent on another machine takes its part of a task`, async () => {
    const [gpu, home] = [new LiveSwarm(cli, "up"), await makeHome(ROLES, { config: { wake: {} } })];
    home.ok("init", "--agent", cli.name);
    git(gpu.root, "fetch", "-q", home.root);
    git(gpu.root, "reset", "-q", "--hard", "FETCH_HEAD");
    joined(home.invite("gpu", "coder"), gpu.root);
    await gpu.call("up");
    const coder = gpu.agent(cli, "coder");
    await gpu.waitFor(coder, () => home.stateOf("coder") === "idle" || Bun.sleep(200), "the home to show it idle");
    const commit = home.commit("planner");
    home.send("planner", "coder", "login");
    const isOver = () => home.files("coder", "inbox/completed").length * home.files("reviewer", "inbox/new").length > 0;
    await gpu.waitFor(coder, isOver, "coder to hand on and complete", 120_000);
    const sent = headersOf(home.files("reviewer", "inbox/new")[0]).commit;
    expect(git(home.root, "log", "--format=%s", `${commit}..${sent}`)).toBe("login-for-reviewer");
    await gpu.call("down");
    await leavesNothingRunning(gpu);
  }, 400_000);

  test.each(["july", "september"])(
    `${cli.name}, up: a task passes through a %s project of upstream's`,
    async (generation) => {
      const swarm = new LiveSwarm(cli, "up");
      swarm.addUpstream(generation, ROLES);
      const lines = ROLES.map((role, index) => `window ${role} ${cli.name} ${index === 0 ? "master" : role}\n`);
      write(`${swarm.root}/swarmforge/swarmforge.conf`, lines.join(""));
      await swarm.call("up");
      await expectTaskToPass(swarm, [cli, cli, cli], generation);
    },
    400_000,
  );
}

eachAgent(
  "30 tasks in a row are each woken for",
  async (cli, way) => {
    const swarm = await LiveSwarm.withCoder(cli, way, { wake: { retrySeconds: 15 } });
    const delays = [];
    for (let count = 1; count <= 30; count++) {
      // Every third comes as the turn before it ends. The others find the agent at rest, and are timed.
      if (count % 3 !== 0) await swarm.settled(swarm.coder);
      const since = performance.now();
      await swarm.mail(`task ${count}`);
      await swarm.completed(count);
      if (count % 3 !== 0) delays.push(swarm.coder.wakes().find(({ at }) => at > since).at - since);
    }
    expect(swarm.log()).not.toContain("attempt 2");
    const ways = new Set(swarm.log().match(/(?<=attempt 1: )(sent|typed)$/gm));
    // A CLI's first request includes whatever it sets up only then.
    const [median, first, most] = [delays.toSorted((a, b) => a - b)[10], delays[0], Math.max(...delays.slice(1))].map(
      Math.round,
    );
    console.log(
      `${cli.name}, ${way}: from the start of submit to the model, median ${median} ms, the first ${first} ms, the others at most ${most} ms (${[...ways].join(", ")})`,
    );
  },
  600_000,
);
