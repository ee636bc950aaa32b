// What the hub and the home refuse, and that it changes nothing there.

import { describe, expect, test } from "bun:test";
import { existsSync, rmSync, symlinkSync } from "node:fs";
import { jetstreamManager } from "@nats-io/jetstream";
import { parseToken, renderToken } from "../../src/relay/token.ts";
import { Host, makeHome, NO_NATS, Pretender, tryJoin, withMachine } from "../support/machines.ts";
import { ENV, exec, git, succeeded, swarmforge } from "../support/program.ts";
import { contentsOf, onCleanUp, read, scratchFolder, until, write } from "../support/scratch.ts";
import { handWritten, headersOf, makeSwarm } from "../support/swarm.ts";

/** All that the home has, but for its records of the daemon and the link. */
const stateOf = ({ root }) => [
  Object.entries(contentsOf(root)).filter(([path]) => !/^\/\.git\/|\/(daemon|relay)\/|\/journal\//.test(path)),
  git(root, "for-each-ref"),
];

const large = () => crypto.getRandomValues(Buffer.alloc(2 << 20));

test("hub start says how to get a nats-server, or a newer one", () => {
  const [swarm, bin] = [makeSwarm(), scratchFolder()];
  symlinkSync(Bun.which("git"), `${bin}/git`);
  const starting = (...flags) => swarmforge(["hub", "start", ...flags], { cwd: swarm.root, env: { PATH: bin } }).err;
  expect(starting()).toMatch(/not on PATH.*apt-get install nats-server/);
  write(`${bin}/nats-server`, "#!/bin/sh\necho nats-server: v2.8.4\n", 0o755);
  expect(starting()).toContain("2.9 or later");
  expect(starting("--listen", "4333")).toContain("--listen takes HOST:PORT");
  expect([swarm.run("hub", "invite", "gpu", "coder").err, existsSync(swarm.state("relay"))]).toEqual([
    expect.stringContaining("swarmforge hub start"),
    false,
  ]);
});

describe.skipIf(NO_NATS)("the hub", () => {
  test("starts the daemon, names a port that is taken, and ends with the daemon however that ends", async () => {
    const swarm = makeSwarm();
    onCleanUp(() => swarm.run("stop"));
    const taken = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
    const address = `127.0.0.1:${taken.port}`;
    expect(swarm.run("hub", "start", "--listen", address)).toMatchObject({
      code: 1,
      err: expect.stringContaining("address already in use"),
    });
    taken.stop(true);
    expect(swarm.ok("hub", "start", "--listen", address, "--json").json).toMatchObject({
      listen: address,
      advertise: address,
    });
    const token = swarm.ok("hub", "invite", "gpu", "coder").out;
    process.kill(swarm.ok("status", "--json").json.daemon.pid, "SIGKILL");
    await until(() => tryJoin(token, `${scratchFolder()}/machine`).err.includes("does not answer"));
  });

  test("takes a token however it was pasted, and no other", async () => {
    const [home, other] = [await makeHome(), await makeHome()];
    const [text, foreign] = [home, other].map((own) => own.invite("gpu", "coder"));
    const [token, folder] = [parseToken(text), `${scratchFolder()}/machine`];
    const before = stateOf(home);
    for (const [given, cause] of [
      [text.slice(0, -20), "cut off or altered"],
      [text.replace(/(?<=^.{50})./, "!"), "cut off or altered"],
      ["hello", "That is no token"],
      ["", "Standard input is empty"],
      [renderToken({ ...token, key: "0".repeat(64) }), "refuses this token"],
      [renderToken({ ...token, address: parseToken(foreign).address }), "not the hub that made this token"],
    ]) {
      const { code, err } = tryJoin(given, folder);
      expect([code > 0, err, err.includes(token.key), existsSync(folder)]).toEqual([
        true,
        expect.stringContaining(cause),
        false,
        false,
      ]);
    }
    expect(tryJoin(text, home.root).err).toContain("is a project's home");
    expect(tryJoin(text, `${write(`${scratchFolder()}/file`, "")}/..`).err).toContain("has files");
    expect(tryJoin(text, home.worktree("qa")).err).toContain("is a worktree");
    const unrelated = `${scratchFolder()}/unrelated`;
    git("/", "init", "-q", unrelated);
    git(unrelated, "commit", "-q", "--allow-empty", "-m", "Other");
    expect([tryJoin(text, unrelated).err, existsSync(`${unrelated}/.swarmforge`)]).toEqual([
      expect.stringContaining("shares no history"),
      false,
    ]);
    expect(stateOf(home)).toEqual(before);
    succeeded(tryJoin(`\ufeff  ${text.replace(/.{70}/g, "$&\r\n")}`, folder));
    expect(tryJoin(foreign, folder).err).toContain("has joined another project's hub");
  });

  test("turns away a second copy of a machine, and another version", async () => {
    const { home, gpu, token } = await withMachine();
    await until(() => gpu.log().includes("is connected"));
    const [again, copy] = [`${scratchFolder()}/again`, new Host(`${scratchFolder()}/copy`)];
    // It fails if the daemon renames a file under it.
    await until(() => {
      rmSync(copy.root, { recursive: true, force: true });
      return exec(["cp", "-a", gpu.root, copy.root]).code === 0;
    });
    copy.run("doctor", "--fix");
    const before = stateOf(home);
    copy.note("coder", "qa", "from the copy");
    await copy.startDaemon();
    await until(
      () => copy.trouble().includes("another copy of gpu is connected") && home.trouble("gpu").includes("turned away"),
    );
    expect([stateOf(home), copy.run("status", "--check").code]).toEqual([before, 1]);

    gpu.note("coder", "qa", "from the original");
    await home.has("qa", "inbox/new");
    await copy.stopDaemon();
    await gpu.stopDaemon();
    await copy.startDaemon();
    await until(() => copy.trouble().includes("a copy that has missed some of the mail"));
    await copy.stopDaemon();
    expect([tryJoin(token, again).err, existsSync(again)]).toEqual([
      expect.stringContaining("used for another folder"),
      false,
    ]);
    const { answers } = await Pretender.connect(token, { version: "9.0.0", workers: "unlike ours" });
    expect(answers[0].refusal.message).toMatch(/machine has swarmforge 9.0.0, and the home has \d/);
    expect(home.files("qa", "inbox/new").map((path) => headersOf(path).message)).toEqual(["from the original"]);
  });

  test("that is full is named, and mail flows once it has room", async () => {
    const { home, gpu } = await withMachine();
    const { streams } = await jetstreamManager(await home.admin("gpu"));
    await streams.update("MAIL", { max_bytes: 100 });
    gpu.note("coder", "qa");
    await until(() => gpu.trouble().includes("the hub is full"));
    expect([gpu.run("status", "--check").code, home.files("qa", "inbox/new")]).toEqual([1, []]);
    await streams.update("MAIL", { max_bytes: 1 << 20 });
    await home.has("qa", "inbox/new");
    await until(() => gpu.trouble() === "");
  });

  test("lets a machine neither read nor send as another", async () => {
    const { home, gpu } = await withMachine();
    const { nats } = (await Pretender.connect(home.invite("mac", "qa"))).connection;
    for (const subject of [
      "down",
      "$JS.API.CONSUMER.MSG.NEXT.MAIL.up",
      "$JS.API.STREAM.MSG.GET.MAIL",
      "$JS.API.STREAM.PURGE.MAIL",
    ])
      await expect(nats.request(subject, "{}")).rejects.toThrow(/Permissions Violation/);
    for (const subject of ["down", "_INBOX_home.>", ">"])
      expect(`${await nats.subscribe(subject).closed}`).toMatch(/Permissions Violation/);

    // The server's answer to this request deletes a stream, which can only be the machine's own.
    const overheard = nats.subscribe("answer.*");
    const createdOf = async (machine) =>
      (await (await jetstreamManager(await home.admin(machine))).streams.info("MAIL")).created;
    const before = [await createdOf("gpu"), await createdOf("mac")];
    nats.publish("$JS.API.CONSUMER.MSG.NEXT.MAIL.down", '{"batch":1,"no_wait":true}', {
      reply: "$JS.API.STREAM.DELETE.MAIL",
    });
    await nats.flush();
    const heard = overheard.getReceived();
    home.note("planner", "coder");
    await gpu.work("coder");
    expect([await createdOf("gpu"), overheard.getReceived() - heard < 2]).toEqual([before[0], true]);
  });
});

describe.skipIf(NO_NATS)("the home", () => {
  test("refuses what no submit of the machine's own workers could have sent", async () => {
    const home = await makeHome();
    home.ok("task", "a");
    const machine = await Pretender.connect(home.invite("gpu", "coder"));
    await until(() => machine.items.length === 1);
    await home.hasDelivered();
    const clone = `${scratchFolder()}/clone`;
    git(home.root, "clone", "-q", ".", clone);
    const commitOf = (tree) => git(clone, "commit-tree", "-p", "HEAD", "-m", "Work", tree);
    const packOf = (...revisions) =>
      Bun.spawnSync(["git", "pack-objects", "-q", "--stdout", ...(revisions.length > 1 ? ["--revs"] : [])], {
        cwd: clone,
        env: ENV,
        stdin: Buffer.from(`${revisions.join("\n")}\n`),
      }).stdout;
    const treeWith = (name) => {
      const blob = succeeded(exec(["git", "hash-object", "-w", "--stdin"], { cwd: clone, input: name })).out.trim();
      return succeeded(exec(["git", "mktree"], { cwd: clone, input: `100644 blob ${blob}\t${name}\n` })).out.trim();
    };
    const [sound, hollow, hostile] = ["file", "other", ".git"].map((name) => commitOf(treeWith(name)));
    const note = { from: "coder", to: "qa", priority: "50", type: "note", message: "Hello" };
    const handoff = (commit, more) => ({
      ...note,
      type: "git_handoff",
      role: "coder",
      task: "x",
      commit: commit.slice(0, 10),
      ...more,
    });
    const mail = (headers, { name = "50_x.handoff", worker = "coder" } = {}) => {
      const lines = Object.entries(headers).map(([key, value]) => `${key}: ${value}\n`);
      return { kind: "mail", worker, files: [{ name, text: `${lines.join("")}\nHello\n` }] };
    };
    const whole = packOf(sound, "^HEAD");
    const cases = [
      [mail({ ...note, from: "qa" }, { worker: "qa" }), "'qa' is no worker of the machine gpu"],
      [mail({ ...note, from: "planner" }), "'from' header must be coder"],
      [mail({ ...note, sent_by: "coder@2" }), "'sent_by' header must be coder"],
      [mail(handoff(sound, { approved: "true" })), "'approved', which submit does not write"],
      [mail(handoff(sound, { course: "finished", to: "planner" })), "its course"],
      [mail(handoff(sound, { commit: "--upload-pack=x" })), "other than its hash"],
      [mail({ ...note, to: "../../x" }), "unknown recipient"],
      [mail({ ...note, message: "\u001b[2J" }), "control character"],
      [mail(note, { name: "../../x.handoff" }), "malformed at 'files.0.name'"],
      [mail({ ...note, task: "a" }), "does not hold the task 'a'"],
      [{ kind: "setup" }, "malformed at 'kind'"],
      [mail(handoff(sound)), "did not come with it"],
      [mail(handoff(sound)), "malformed at 'commits.0'", { commits: ["refs/heads/main"] }],
      [mail(handoff(sound)), "not whole", { commits: [sound], pack: whole.subarray(0, 60) }],
      [mail(handoff(sound)), "not whole", { commits: [sound], pack: Buffer.from("rubbish") }],
      [mail(handoff(hollow)), "not whole", { commits: [hollow], pack: packOf(hollow) }],
      [mail(handoff(hostile)), /not whole.*\.git/, { commits: [hostile], pack: packOf(hostile, "^HEAD") }],
      [mail(handoff(sound)), "larger than the limit", { commits: [sound], size: 2 ** 31 }],
    ];
    const before = stateOf(home);
    for (const [index, [item, reason, parcel]] of cases.entries()) {
      await machine.send(item, parcel);
      await until(() => machine.items.length === index + 2);
      expect(machine.items.at(-1).reason).toMatch(reason);
    }
    await machine.send({ kind: "done", worker: "planner", claim: 1, edition: 1 });
    expect(stateOf(home)).toEqual(before);
    await machine.send(mail({ ...note, id: "20200101T000000Z_000001_from_planner", follows: "x" }));
    await home.has("qa", "inbox/new");
    expect(read(home.files("qa", "inbox/new")[0])).not.toMatch(/2020|planner|follows/);
  });

  test("lets the last role finish only the task that it holds", async () => {
    const { home, gpu } = await withMachine(["qa@2"], ["planner", "qa:2"]);
    for (const [name, host, worker] of [
      ["a", gpu, "qa@2"],
      ["b", home, "qa"],
    ]) {
      home.ok("task", name);
      await home.work("planner");
      await host.work(worker, /submit|complete/);
    }
    const headers = {
      from: "qa",
      role: "qa",
      sent_by: "qa@2",
      to: "planner",
      priority: 50,
      type: "git_handoff",
      task: "a",
    };
    handWritten(gpu.folder("qa@2", "outbox/by-hand.handoff"), { ...headers, commit: gpu.commit("qa@2") });
    await home.has("planner", "inbox/new");
    await until(() => home.cards().a === "done");
    expect(home.cards().b).toBe("qa");
  });

  test("takes a broken ref of its own for a passing fault, and tells a machine of a limit that it did not know", async () => {
    const { home, gpu } = await withMachine();
    const broken = write(`${home.root}/.git/refs/heads/unrelated`, `${"1".repeat(40)}\n`);
    gpu.handOff("coder", "qa", "a");
    await until(() => home.trouble("gpu").includes("git fails here") || home.files("qa", "inbox/new").length > 0);
    rmSync(broken);
    await home.has("qa", "inbox/new");

    await gpu.stopDaemon();
    gpu.commit("coder", "large", large());
    gpu.send("coder", "qa", "b");
    home.configure({ maxBundleMiB: 1, wake: { enabled: false } });
    await gpu.startDaemon();
    await gpu.has("coder", "failed");
  });

  test("is sent no commits past the limit, and sends none", async () => {
    const { home, gpu } = await withMachine(["coder"], undefined, { config: { maxBundleMiB: 1 } });
    const commit = gpu.commit("coder", "large", large());
    gpu.send("coder", "qa", "a");
    await gpu.has("coder", "failed");
    expect(read(`${gpu.files("coder", "failed")[0]}.error`)).toContain("take 3 MiB, and maxBundleMiB is 1");
    expect(exec(["git", "cat-file", "-e", commit], { cwd: home.root }).code).not.toBe(0);
    const failure = () =>
      home.status().stalls.find(({ message }) => /^On gpu: .* has failed.*maxBundleMiB/.test(message));
    await until(failure);
    expect(home.findings().map(({ code }) => code)).toContain("machine-trouble");

    home.commit("planner", "larger", large());
    home.send("planner", "coder", "b");
    await until(() => home.trouble("gpu").includes("maxBundleMiB is 1"));
    home.note("planner", "coder", "behind it");
    expect((await gpu.work("coder")).out).toContain("behind it");
    expect(home.files("coder", "inbox/new").map((path) => headersOf(path).task)).toEqual(["b"]);

    home.configure({ maxBundleMiB: 4, wake: { enabled: false } });
    await until(() => read(gpu.state("relay/placement.json")).includes('"maxBundleMiB":4'));
    gpu.ok("retry", "--all");
    await home.has("qa", "inbox/new");
    await gpu.has("coder", "inbox/in_process");
  });
});
