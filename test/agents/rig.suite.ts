import { describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { git } from "../support/program.ts";
import { cleanUp, read, write } from "../support/scratch.ts";
import { CHOSEN, CLIS } from "./rig/clis.ts";
import { processesOf } from "./rig/processes.ts";
import { Rig } from "./rig/rig.ts";

const ROLE_PROMPT = "You are the coder.";
const hasResult = ({ result }) => result !== undefined;

describe.each(CHOSEN.map((cli) => [cli.name, cli]))("%s", (_name, cli) => {
  test("a prompt from a worktree reaches the model, beside every other CLI's settings", async () => {
    const rig = new Rig(Object.values(CLIS), { script: () => ({ say: "Good morning" }) });
    const cwd = `${rig.root}/.worktrees/coder`;
    git(rig.root, "worktree", "add", "-q", cwd);
    const agent = await rig.start(cli, { cwd });
    const first = await agent.prompt("The first prompt");
    expect(first).toMatchObject({ cli: cli.name, cwd, result: undefined });
    expect(first.system).not.toBe("");
    await agent.sees("Good morning");
    await agent.ready();

    const second = await agent.prompt("The second prompt");
    expect(second.fresh).not.toContain("The first prompt");
    expect(second.all).toContain("Good morning");
    expect(rig.model.requests).toHaveLength(2);

    expect(processesOf(rig.home)).not.toBeEmpty();
    await cleanUp();
    expect(processesOf(rig.home)).toBeEmpty();
  });

  test("a file is written, and a command's output comes back", async () => {
    const rig = new Rig(cli);
    const agent = await rig.start(cli, { command: cli.unattended });
    await agent.prompt("Work", { write: "note.txt", text: "One\nTwo\n" }, { run: "cat note.txt" }, { run: "true" });
    await agent.until(() => agent.requests().length === 4);
    expect(read(`${rig.root}/note.txt`)).toBe("One\nTwo\n");
    expect(
      agent
        .requests()
        .map(({ result }) => result)
        .slice(2),
    ).toEqual(["One\nTwo", ""]);
  });

  test("a stream ends when the script says, or is cut by a person", async () => {
    const agent = await new Rig(cli).start(cli);
    const { promise, resolve } = Promise.withResolvers();
    const whole = await agent.prompt("Talk", { stream: promise });
    await agent.sees("Streaming");
    expect(whole.stream).toBe("open");
    expect(cli.ready(agent.screen())).toBe(false);
    resolve();
    await agent.ready();
    expect(whole.stream).toBe("done");

    const cut = await agent.prompt("Talk on", { stream: new Promise(() => {}) });
    await agent.until((screen) => cut.stream && !cli.ready(screen));
    await agent.interrupt();
    await agent.until(() => cut.stream !== "open");
    expect(cut.stream).toBe("cut");
    await agent.ready();
  });

  test("a limit is retried, and then final", async () => {
    const agent = await new Rig(cli, { script: () => ({ limit: true }) }).start(cli);
    await agent.prompt("Work", { limit: "retry" }, { limit: "retry" });
    await agent.sees(cli.limit.retrying);
    await agent.sees(cli.limit.final);
    expect(agent.requests().at(-1).reply).toEqual({ limit: true });
  });

  test.each(Object.entries(cli.dialogs))("the %s dialog opens, and is dismissed", async (_kind, dialog) => {
    const agent = await new Rig(cli, { trusted: dialog.trusted }).startIn(cli, dialog);
    expect(cli.ready(agent.screen())).toBe(false);
    await agent.dismiss(dialog);
    await agent.ready();
    expect(await agent.prompt("Still there?")).toMatchObject({ cli: cli.name });
  });

  const launchAsUpstream = (month, args) => {
    const rig = new Rig(cli);
    const promptFile = write(`${rig.folder}/coder.prompt`, ROLE_PROMPT);
    const launch = { cwd: rig.root, name: "SwarmForge Coder", promptFile, text: ROLE_PROMPT, args };
    return rig.launch(cli, { command: cli.upstream[month](launch) });
  };

  for (const month of Object.keys(cli.upstream ?? {})) {
    test(`upstream's ${month} command line starts it with its prompt`, async () => {
      const asRoot = cli.name === "claude" && month === "september";
      const agent = launchAsUpstream(month, asRoot ? ["--permission-mode", "acceptEdits"] : []);
      expect((await agent.request(() => true)).fresh).toContain(ROLE_PROMPT);
      await agent.sees("Done with request 1.");
      await agent.ready();
    });
  }

  if (cli.name !== "codex") return;

  test("its sandbox is in force in the project", async () => {
    const rig = new Rig(cli);
    const agent = await rig.start(cli);
    await agent.prompt("Work", { run: "touch inside .git/inside ../outside" });
    expect((await agent.request(hasResult)).result).toContain("Read-only file system");
    const made = ["inside", ".git/inside", "../outside"].filter((path) => existsSync(`${rig.root}/${path}`));
    expect(made).toEqual(["inside"]);
  });

  test("a command that outlasts its wait still gives one whole result", async () => {
    const agent = await new Rig(cli).start(cli);
    await agent.prompt("Work", { run: "echo before; sleep 32; echo after" });
    expect((await agent.request(hasResult)).result).toBe("before\nafter");
    expect(agent.requests()).toHaveLength(2);
  });
});
