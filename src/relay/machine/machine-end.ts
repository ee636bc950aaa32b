// The end of a machine that has joined: it asks for work for its free workers, and sends home what they do.

import { rmSync } from "node:fs";
import { statePath } from "../../project/layout.ts";
import { HOME } from "../../project/placement.ts";
import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { isAbsence } from "../../protocol/wake.ts";
import { isAway } from "../../queue/pool/away.ts";
import { liveStateOf } from "../../report/status/live-state.ts";
import { findStalls } from "../../report/status/stalls.ts";
import type { PeerRecord, RelayReport } from "../../store/daemon-state.ts";
import { readDaemonReport } from "../../store/daemon-state.ts";
import { unfinishedEntries } from "../../store/journal/journal.ts";
import { MACHINE_PATIENCE_MS, readLink } from "../../store/links.ts";
import { isAttending } from "../../store/locks.ts";
import { handleOf } from "../../store/mail/lookup.ts";
import { failedFiles, failureRemedy, reasonFor } from "../../store/mail/set-aside.ts";
import { currentWork } from "../../store/mail/work.ts";
import { isMailboxLost } from "../../store/shield.ts";
import { uptime } from "../../system/clock.ts";
import { bestEffort } from "../../system/failure.ts";
import { exists, readText } from "../../system/fs/read.ts";
import { Stillness } from "../../system/fs/stillness.ts";
import { isOneOf } from "../../text/spelling.ts";
import type { RelayEnd, Surroundings } from "../end.ts";
import { Exchange } from "../exchange.ts";
import { inviteOf, parseToken, tokenPath } from "../token.ts";
import type { FromHome, FromMachine } from "../wire.ts";
import { SHARED_STALLS } from "../wire.ts";
import { collect, hasResults } from "./collect.ts";
import { MachineSide } from "./machine-side.ts";
import type { Description } from "./uplink.ts";
import { remedyFor, Uplink } from "./uplink.ts";

const STALLS_EVERY_MS = 3000;

export class MachineEnd implements RelayEnd {
  private readonly exchange: Exchange<FromMachine, FromHome>;
  private readonly uplink: Uplink;
  private readonly stillness = new Stillness();
  private stalls: Description["stalls"] = [];
  private stallsAt = 0;
  private told = "";
  private logged: string | undefined;

  constructor(private readonly surroundings: Surroundings) {
    const { project, env, signal } = surroundings.context();
    const { root } = project;
    const [link, text] = [readLink<FromMachine>(root, HOME), readText(tokenPath(root))];
    const token = text === undefined ? undefined : parseToken(text);
    if (!token || link?.invite !== inviteOf(token.key) || link.received.seq === 0)
      throw new Error("this machine has not finished joining. Run swarmforge join again");
    rmSync(statePath(root, "packs"), { recursive: true, force: true });
    const side = new MachineSide(surroundings);
    this.exchange = new Exchange({ folder: root, env, signal }, HOME, link, side, () => {
      surroundings.wake();
      surroundings.ring();
    });
    this.uplink = new Uplink(token, this.exchange, () => this.describe(), surroundings.ring);
    this.uplink.lastHeard = readDaemonReport(root).relay?.peers[HOME]?.heardAt;
  }

  watched(): string[] {
    const { mailboxes } = this.surroundings.context().project;
    return mailboxes.flatMap((mailbox) => [mailbox.folder("outbox"), mailbox.folder("inbox/in_process")]);
  }

  async turn(): Promise<void> {
    const { exchange, uplink, surroundings } = this;
    const { project } = surroundings.context();
    uplink.tick();
    const state = uplink.failure?.message ?? (exchange.line && "is connected");
    if (state && state !== this.logged) surroundings.log.write("hub", state);
    this.logged = state ?? this.logged;
    if (hasResults(project, exchange.link) || unfinishedEntries(project.root).length > 0)
      await exchange.change((link) => collect(surroundings.context().project, link, this.stillness));
    if (uptime() >= this.stallsAt) {
      [this.stalls, this.stallsAt] = [this.ownStalls(project), uptime() + STALLS_EVERY_MS];
      this.stillness.forgetAllBut(exists);
    }
    const { told } = this;
    this.describe();
    if (this.told !== told) uplink.report();
  }

  dueAt(): number | undefined {
    return this.uplink.dueAt();
  }

  report(): RelayReport {
    const { invite } = this.exchange.link;
    return { peers: { [HOME]: { invite, heardAt: this.uplink.lastHeard, trouble: this.trouble() } } };
  }

  finish(): Promise<void> {
    return this.uplink.close();
  }

  private trouble(): PeerRecord["trouble"] {
    const [{ failure, failingSince }, { trouble }] = [this.uplink, this.exchange];
    if (failure)
      return {
        message: `This machine is cut off: ${failure.message}.`,
        fix: remedyFor(failure),
        isPassing: failure.kind !== "refused" && uptime() - failingSince < MACHINE_PATIENCE_MS,
      };
    return trouble
      ? { message: `Mail with the home keeps failing: ${trouble}.`, fix: "Put that right; the daemon tries again." }
      : undefined;
  }

  private describe(): Description {
    const { project } = this.surroundings.context();
    const workers = project.workers.map(
      (worker): Description["workers"][number] =>
        bestEffort(() => this.describeWorker(project, worker)) ?? {
          name: worker.name,
          state: "unknown",
          isAway: true,
          wantsWork: false,
        },
    );
    const waitedMs = Date.now() - (this.exchange.link.pending[0]?.at ?? Date.now());
    const isLate = waitedMs > 1000;
    this.told = JSON.stringify([workers, isLate, this.stalls.map(({ code, worker }) => [code, worker])]);
    return { workers, stalls: this.stalls, waitedMs: isLate ? waitedMs : undefined };
  }

  private describeWorker(project: Project, worker: Worker): Description["workers"][number] {
    const { records, hasLooked } = this.surroundings.watch;
    const [{ name, worktree }, agent] = [worker, records[worker.name]];
    const [isInClaim, usesTmux] = [isAttending(project.root, worker), exists(statePath(project.root, "socket"))];
    const hasLeft = !isInClaim && isAway(project, worker, agent);
    const isOutOfReach =
      isAbsence(agent?.obstacle) || agent?.obstacle?.code === "no-server" || agent?.state === "asking";
    const isAble = isInClaim || !usesTmux || (hasLooked && !hasLeft && !isOutOfReach);
    const isFree =
      !this.exchange.link.claims.some((claim) => claim.worker === name) && currentWork(worker).length === 0;
    const wantsWork = isAble && isFree && exists(`${worktree}/.git`) && !isMailboxLost(project, worker);
    return { name, state: agent?.state ?? "unknown", isAway: hasLeft, wantsWork };
  }

  /** For `status` at home. */
  private ownStalls(project: Project): Description["stalls"] {
    const report = { ...this.surroundings.report(), relay: undefined };
    const state = liveStateOf(project, { running: true }, report);
    const ofWorkers = findStalls(state).flatMap(({ code, ...stall }) =>
      isOneOf(SHARED_STALLS, code) ? { ...stall, code, worker: stall.worker ?? stall.role } : [],
    );
    const failed = failedFiles(project).map((file) => ({
      message: `${file.name} has failed: ${reasonFor(file)}`,
      fix: failureRemedy(handleOf(file)),
    }));
    const delays = [...Object.entries(report.delays), ...state.unreadable].map(([subject, reason]) => ({
      message: `The daemon keeps failing on ${subject}: ${reason}`,
      fix: "Put that right.",
    }));
    const troubles = [this.trouble() ?? [], ...failed, ...delays]
      .flat()
      .map((own) => ({ ...own, code: "machine-trouble" as const }));
    return [...troubles, ...ofWorkers].slice(0, 20).map((stall) => {
      const { code, worker, message, fix, idle, passing }: Description["stalls"][number] = stall;
      return { code, worker, message: message.slice(0, 1000), fix: fix.slice(0, 1000), idle, passing };
    });
  }
}
