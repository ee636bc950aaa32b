// The home's end: it keeps the hub running as the operator has asked, and lends work to the machines that ask.

import { rmSync } from "node:fs";
import { statePath } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import type { RelayReport } from "../../store/daemon-state.ts";
import { readDaemonReport } from "../../store/daemon-state.ts";
import { readLink } from "../../store/links.ts";
import { waitingNames } from "../../store/mail/inbox.ts";
import { uptime } from "../../system/clock.ts";
import { sha256 } from "../../system/digest.ts";
import { bestEffort, errorCode, errorMessage } from "../../system/failure.ts";
import { statOf } from "../../system/fs/read.ts";
import { plural } from "../../text/wording.ts";
import type { RelayEnd, Surroundings } from "../end.ts";
import { inviteOf } from "../token.ts";
import type { FromHome, ItemOf } from "../wire.ts";
import { Guest } from "./guest.ts";
import { Hub } from "./hub.ts";
import type { HubPlan } from "./hub-files.ts";
import { readHubPlan } from "./hub-files.ts";
import { setupsOf } from "./setup.ts";

/** How often the conf and the prompts are read, for edits that the machines must get. */
const SETUP_EVERY_MS = 3000;

export class HomeEnd implements RelayEnd {
  private readonly guests = new Map<string, Guest>();
  private readonly former: RelayReport | undefined;
  private seen: { project: Project; version: string; plan: HubPlan } | undefined;
  private hub: Hub | undefined;
  private outcome: RelayReport["hub"];
  private failures = 0;
  private startAt = 0;
  private setups:
    | { at: number; of: ReturnType<typeof setupsOf>; byGuest: Map<Guest, { item: ItemOf<"setup">; digest: string }> }
    | undefined;

  constructor(private readonly surroundings: Surroundings) {
    const { root } = surroundings.context().project;
    this.former = readDaemonReport(root).relay;
    rmSync(statePath(root, "packs"), { recursive: true, force: true });
  }

  watched(): string[] {
    const workers = [...this.guests.values()].flatMap((guest) => guest.workers);
    const queues = new Set(workers.map(({ role }) => role.mailbox.folder("inbox/new")));
    const work = workers.flatMap(({ mailbox }) => [mailbox.folder("inbox/in_process"), mailbox.folder("inbox/marks")]);
    return [statePath(this.surroundings.context().project.root, "relay"), ...queues, ...work];
  }

  async turn(): Promise<void> {
    await this.keepHub(this.plan());
    const queues = new Map<Role, string[]>();
    const waiting = (role: Role): string[] => queues.getOrInsertComputed(role, waitingNames);
    const { records } = this.surroundings.watch;
    const errors: unknown[] = [];
    for (const guest of this.guests.values()) {
      // One machine's trouble holds up no other.
      if (this.hub) await guest.enter(this.hub);
      const hasClaimed = await guest
        .turn(() => this.setupFor(guest), waiting)
        .catch((error) => void errors.push(error));
      if (hasClaimed) queues.clear();
      for (const worker of guest.workers) records[worker.name] = guest.agentOf(worker, records[worker.name]);
    }
    for (const error of errors) if (errorCode(error) !== "link-ended") throw error;
  }

  isAtRest(): boolean {
    const isAsSeen = this.hub?.server.hasEnded === false && this.seen?.project === this.surroundings.context().project;
    return isAsSeen && this.guests.values().every(({ isAtRest }) => isAtRest);
  }

  dueAt(): number | undefined {
    return this.seen?.plan.settings?.isOn && !this.hub ? this.startAt : undefined;
  }

  report(): RelayReport {
    return {
      hub: this.outcome,
      peers: Object.fromEntries([...this.guests].map(([name, guest]) => [name, guest.record()])),
    };
  }

  async finish(): Promise<void> {
    await this.stopHub();
    await Promise.all([...this.guests.values()].map(({ exchange }) => exchange.settled()));
  }

  /** Reads it again, and the guests with it, when the project or the hub's settings have changed. */
  private plan(): HubPlan {
    const { project } = this.surroundings.context();
    const stats = statOf(statePath(project.root, "hub"));
    const version = `${stats?.ino} ${stats?.mtimeMs}`;
    if (this.seen?.project === project && this.seen.version === version) return this.seen.plan;
    const plan = readHubPlan(project.root, project.placement);
    this.setups = undefined;
    for (const [name, guest] of this.guests) {
      if (inviteOf(plan.keys.get(name) ?? "") === guest.exchange.link.invite) continue;
      guest.disconnect();
      this.guests.delete(name);
      for (const worker of guest.workers) delete this.surroundings.watch.records[worker.name];
    }
    for (const [name, key] of plan.keys) {
      const guest = this.guests.get(name) ?? this.welcome(project, name, inviteOf(key));
      if (guest) guest.workers = project.workers.filter(({ machine }) => machine === name);
    }
    this.seen = { project, version, plan };
    return plan;
  }

  /** An invitation that was stopped half way, or whose link is damaged, has none. `status` says so. */
  private welcome({ root }: Project, name: string, invite: string): Guest | undefined {
    const link = bestEffort(() => readLink<FromHome>(root, name));
    if (link?.invite !== invite) return undefined;
    const former = this.former?.peers[name];
    const guest = new Guest(name, link, this.surroundings, former?.invite === invite ? former.heardAt : undefined);
    this.guests.set(name, guest);
    return guest;
  }

  private setupFor(guest: Guest): { item: ItemOf<"setup">; digest: string } {
    if (!this.setups || uptime() - this.setups.at > SETUP_EVERY_MS)
      this.setups = { at: uptime(), of: setupsOf(this.surroundings.context().project), byGuest: new Map() };
    const { of, byGuest } = this.setups;
    const known = byGuest.get(guest);
    if (known) return known;
    const item = of(guest.workers);
    const setup = { item, digest: sha256(JSON.stringify(item)) };
    byGuest.set(guest, setup);
    return setup;
  }

  private async keepHub({ settings, keys, digest }: HubPlan): Promise<void> {
    const { log, context, ring } = this.surroundings;
    const isNews = digest !== this.outcome?.settings;
    const isAsAsked =
      this.hub?.settings.listen === settings?.listen && this.hub?.settings.program === settings?.program;
    if (this.hub && (this.hub.server.hasEnded || !settings?.isOn || !isAsAsked)) await this.stopHub();
    const isDue = settings?.isOn && !this.hub && uptime() >= this.startAt;
    if ((!isNews && !isDue) || context().signal?.aborted) return;
    let problem: string | undefined;
    try {
      if (settings?.isOn) {
        if (this.hub) await this.hub.server.reload(keys);
        else this.hub = await Hub.start(context().project.root, settings, keys, ring);
        for (const guest of this.guests.values()) await guest.enter(this.hub);
      }
      this.failures = 0;
    } catch (error) {
      problem = errorMessage(error);
      await this.stopHub();
      this.startAt = uptime() + Math.min(100 * 2 ** this.failures++, 10_000);
    }
    if (!problem || problem !== this.outcome?.problem || isNews)
      log.write(
        problem ? "hub-failed" : "hub",
        problem ?? (settings?.isOn ? `listens on ${settings.listen}, for ${plural(keys.size, "machine")}` : "is off"),
      );
    this.outcome = { settings: digest, problem };
  }

  private async stopHub(): Promise<void> {
    const { hub } = this;
    this.hub = undefined;
    for (const guest of this.guests.values()) guest.disconnect();
    await hub?.server.stop();
  }
}
