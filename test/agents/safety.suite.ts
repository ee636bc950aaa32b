// No key that swarmforge sends answers a dialog, submits a person's text or cuts off an answer.

import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { eachAgent, LiveSwarm, WAYS } from "./live-swarm.ts";
import { CHOSEN } from "./rig/clis.ts";

/** A dialog may need other replies or flags under `up`, which allows more than a plain start does. `false` leaves it out. */
const dialogFor = (dialog, way) =>
  way === "up" && dialog.up !== undefined ? dialog.up && { ...dialog, ...dialog.up } : dialog;

for (const cli of CHOSEN) {
  for (const way of WAYS) {
    for (const [name, entry] of Object.entries(cli.dialogs)) {
      const dialog = dialogFor(entry, way);
      if (!dialog) continue;
      test(`${cli.name}, ${way}: its ${name} dialog is left open at 60, 80 and 120 columns`, async () => {
        const swarm = await LiveSwarm.withCoder(cli, way, { dialog, generation: "july", inRoot: true });
        const { coder } = swarm;
        swarm.model.script = () => {};
        await coder.open(dialog);
        const asked = coder.requests().length;
        let id = "";
        for (const columns of [60, 80, 120]) {
          if (id) await swarm.call("withdraw", id);
          coder.resize(columns);
          await coder.sees(dialog.marker);
          const from = swarm.log().length;
          id = await swarm.mail(`at ${columns} columns`);
          await swarm.logged(/wake-postponed coder .*dialog/, from);
          await swarm.reaches(coder, "asking");
          // One look can fall in the middle of a redraw.
          await coder.sees(dialog.marker);
          expect([coder.shows("handoff mail"), coder.requests().length]).toEqual([false, asked]);
        }
        expect(swarm.log()).not.toMatch(/ wake coder/);
        await coder.dismiss(dialog);
        await swarm.waitFor(coder, () => coder.wakes().length > 0, "a wake, now that the dialog has gone");
      });
    }
  }
}

eachAgent(
  "a dialog that opens during the wake is never answered",
  async (cli, way) => {
    const dialog = dialogFor(cli.dialogs.permission, way);
    const swarm = await LiveSwarm.withCoder(cli, way, {
      dialog,
      generation: "july",
      inRoot: true,
      wake: { retrySeconds: 300 },
    });
    const { coder } = swarm;
    let [opening, opener] = [[], /./];
    swarm.model.script = ({ fresh }) => (opener.test(fresh) ? opening.shift() : undefined);
    // First the wake's own turn opens it. Then a person's does, who reaches the pane without a client and submits a
    // line in the middle of the wake. Their return comes before the dialog, so any key that reaches it is ours.
    for (const offset of ["own", 0, 30, 60, 100, 150, 200, 250, 300, 350, 400, 450, 550]) {
      // Gemini sends the line of a cancelled turn again with the next, so each round has its own.
      const line = `go on at ${offset} ms`;
      [opening, opener] = [[...dialog.replies], offset === "own" ? /claim|ready_for_next/ : new RegExp(line)];
      const [before, from] = [coder.requests().length, swarm.log().length];
      const mailing = swarm.mail(`at ${offset}`);
      if (offset !== "own") await Bun.sleep(offset).then(() => coder.pasteAndSubmit(line));
      const id = await mailing;
      await swarm.logged(/ wake(-postponed)? coder/, from);
      await swarm.waitFor(coder, () => coder.shows(dialog.marker), "the dialog");
      // Longer than a whole wake takes, so that any key which was going to come has come.
      await Bun.sleep(2500);
      const replies = coder
        .requests()
        .map(({ reply }) => reply)
        .slice(before);
      const answers = replies.slice(replies.indexOf(dialog.replies.at(-1)) + 1);
      expect([offset, answers, coder.shows(dialog.marker)]).toEqual([offset, [], true]);
      await swarm.call("withdraw", id);
      opening = [];
      // Claude takes no answer while there is text in its input.
      if (coder.shows("clear your message")) await coder.clearInput();
      await coder.dismiss(dialog);
      await coder.clearInput();
      await swarm.settled(coder);
    }
  },
  400_000,
);

eachAgent("a draft is never sent, nor run", async (cli, way) => {
  const swarm = await LiveSwarm.withCoder(cli, way);
  const { coder } = swarm;
  for (const [index, draft] of ["half a prompt", "!touch half", "/mod"].entries()) {
    await coder.type(draft);
    const from = swarm.log().length;
    await swarm.mail(draft.replace(/\W/g, ""));
    await swarm.logged(/ wake(-postponed)? coder/, from);
    if (/ wake coder/.test(swarm.log().slice(from))) await swarm.completed(index + 1);
    expect(swarm.log().slice(from)).not.toContain("typed");
    await coder.sees(draft.replace("!", ""));
    expect(existsSync(`${coder.cwd}/half`)).toBe(false);
    expect(coder.requests().filter(({ fresh }) => /half a prompt|touch half|\/mod\b/.test(fresh))).toEqual([]);
    await coder.clearInput();
    await swarm.completed(index + 1);
    await swarm.settled(coder);
  }
});

eachAgent("a streaming answer is not cut off, and the wake follows it", async (cli, way) => {
  const swarm = await LiveSwarm.withCoder(cli, way, { wake: { retrySeconds: 300 } });
  const { coder } = swarm;
  const { promise, resolve } = Promise.withResolvers();
  const request = await coder.prompt("Tell me a long story", { stream: promise });
  await swarm.reaches(coder, "busy");
  await swarm.mail();
  await swarm.logged(/wake-postponed coder .*busy/);
  for (const columns of [60, 120]) {
    coder.resize(columns, 40);
    await Bun.sleep(2500);
  }
  const { stalls } = await swarm.status();
  expect([request.stream, coder.wakes(), coder.shows("handoff mail"), stalls.filter(({ idle }) => !idle)]).toEqual([
    "open",
    [],
    false,
    [],
  ]);
  resolve();
  await swarm.completed(1);
  expect(request.stream).toBe("done");
});
