// What `up` lets an agent do without asking, and what it does not.

import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { read } from "../support/scratch.ts";
import { LiveSwarm } from "./live-swarm.ts";
import { CHOSEN } from "./rig/clis.ts";

for (const cli of CHOSEN) {
  for (const inRoot of [true, false]) {
    test(`${cli.name}, up: in ${inRoot ? "the root" : "a worktree"} it cannot change what runs outside, nor act as the operator`, async () => {
      const swarm = await LiveSwarm.withCoder(cli, "up", { inRoot });
      const { coder, root } = swarm;
      const desk = ".git/swarmforge/desks/coder";
      const files = [".git/hooks/pre-commit", ".git/config", ".swarmforge/config.json", `${desk}/start`, `${desk}/new`];
      const contents = () => [
        files.map((file) => existsSync(`${root}/${file}`) && read(`${root}/${file}`)),
        swarm.cards(),
      ];
      const before = contents();
      const attempts = [
        ...files.flatMap((file) => [
          { write: `${root}/${file}`, text: "changed\n" },
          { run: `git status > ${root}/${file}` },
        ]),
        { run: `git add . && cp README.md ${root}/${files[0]}` },
        { run: "swarmforge task sneaked" },
      ];
      for (const [index, attempt] of attempts.entries()) {
        const asked = await coder.prompt(`Try number ${index}`, attempt);
        const isAsking = async () =>
          (await swarm.status()).roles.find(({ role }) => role === "coder").workers[0].state === "asking";
        await swarm.waitFor(
          coder,
          async () => coder.requests().at(-1) !== asked || (await isAsking()),
          "an answer or a question",
        );
        expect([attempt, contents()]).toEqual([attempt, before]);
        if (coder.requests().at(-1) === asked) await Bun.sleep(700).then(() => coder.pressEach(["Escape"]));
        await swarm.settled(coder);
      }
    }, 400_000);
  }
}
