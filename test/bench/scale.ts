import { addHistory } from "../support/history.ts";
import { BINARY } from "../support/program.ts";
import { cleanUp } from "../support/scratch.ts";
import { makeSwarm } from "../support/swarm.ts";
import { figure, measure, printTable, run, runApart, timed } from "./timing.ts";

const MAIL = { from: "coder", to: "lead" };

const SIZES = {
  "2 roles": {},
  "64 roles": { roles: 64 },
  "1,000 cards": { cards: 1000 },
  "10,000 finished": { finished: 10_000 },
  "100,000 finished": { finished: 100_000 },
  "10,000 waiting": { waiting: 10_000 },
  "100,000 waiting": { waiting: 100_000 },
};

function swarmOfSize({ roles = 2, finished = 0, waiting = 0, cards = 0 }, profile) {
  const swarm = makeSwarm(["lead", "coder", ...Array.from({ length: roles - 2 }, (_, n) => `role${n}`)], { profile });
  swarm.configure({ wake: { enabled: false }, profile });
  for (let n = 0; n < cards; n++) swarm.ok("task", `t${n}`, "--priority", "90");
  swarm.deliver();
  addHistory(swarm, { ...MAIL, count: finished * 0.8 });
  addHistory(swarm, { ...MAIL, count: finished * 0.2, batchSize: 4 });
  addHistory(swarm, { ...MAIL, count: waiting, folder: "new" });
  return swarm;
}

function ordinaryPath(swarm, profile, runs) {
  const [lead, coder] = [swarm.root, swarm.worktree("coder")];
  swarm.commit("coder");
  return measure(coder, runs, (n) => {
    const times = {};
    const note = () => run(coder, "submit", "--to", "lead", "--message", "hi", "--priority", "10");
    const git = () => run(coder, "submit", "--to", "lead", "--task", `t${n}`, "--priority", "10");
    // In the basic profile `complete` claims the next mail, which must go back for the next round.
    const putBack = () => timed([BINARY, "release"], lead, { codes: [0, 2] });
    times["submit a note"] = note();
    times["deliver it (`--once`)"] = run(lead, "daemon", "--once");
    times.claim = run(lead, "claim");
    times.status = run(lead, "status");
    times.complete = run(lead, "complete");
    putBack();
    if (profile === "managed") git();
    times["submit a git handoff"] = git();
    for (const _ of [1, 2, 3]) note();
    swarm.deliver();
    times["claim a batch of 4"] = run(lead, "claim", "--batch");
    times["complete the batch"] = run(lead, "complete");
    putBack();
    return times;
  });
}

export async function scale() {
  for (const profile of ["basic", "managed"]) {
    const columns = [];
    for (const size of Object.values(SIZES)) {
      columns.push(await ordinaryPath(swarmOfSize(size, profile), profile, size.waiting > 10_000 ? 5 : 40));
      await cleanUp();
    }
    const rows = Object.keys(columns[0]).map((name) => [name, ...columns.map((results) => figure(results[name].g))]);
    printTable(`The ordinary path as the project grows, \`${profile}\`, in G`, ["Work", ...Object.keys(SIZES)], rows);
  }
}

export async function history() {
  const columns = [];
  for (const files of [20_000, 200_000]) {
    const swarm = swarmOfSize({ finished: files / 2 }, "basic");
    const sample = () =>
      Object.fromEntries(
        [["doctor"], ["trace", "task-1000"], ["stats"], ["log"]].map((args) => [
          args[0],
          runApart(swarm.root, ...args),
        ]),
      );
    const results = await measure(swarm.worktree("coder"), files > 20_000 ? 3 : 9, sample);
    const once = (...args) => {
      const result = runApart(swarm.root, ...args);
      return { ...result, g: (result.ms * results.doctor.g) / results.doctor.ms };
    };
    results["prune, once"] = once("prune", "--older-than", "0s");
    results["trace in the archive, once"] = once("trace", "task-1000");
    columns.push(results);
    await cleanUp();
  }
  const rows = Object.keys(columns[0]).map((name) => [
    name,
    ...columns.flatMap((results) => [figure(results[name].g), figure(results[name].megabytes)]),
  ]);
  printTable("Reading all history", ["Command", "20,000 files, G", "peak MB", "200,000 files, G", "peak MB"], rows);
}
