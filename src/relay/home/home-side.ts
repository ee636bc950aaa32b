// What the home does with each item from one machine.

import { machineOf } from "../../project/placement.ts";
import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { roleOf } from "../../protocol/formats/roles-tsv.ts";
import { requeue } from "../../queue/admin/release.ts";
import type { Step } from "../../store/journal/steps.ts";
import type { Link } from "../../store/links.ts";
import { endClaim, spool, workOfClaim } from "../../store/links.ts";
import { nameOf } from "../../system/fs/paths.ts";
import { quoted } from "../../text/wording.ts";
import type { Surroundings } from "../end.ts";
import type { Arrived, Side } from "../exchange.ts";
import type { FromHome, FromMachine, ItemOf } from "../wire.ts";
import { BUNDLE_LIMIT_MIB, fromMachine } from "../wire.ts";
import type { Sender } from "./check-mail.ts";
import { mailFault } from "./check-mail.ts";
import { isAmong, takeCompletion, takeMailFrom } from "./results.ts";

/** Far more than its workers' work, and the answers to what it sends. */
const MOST_PENDING = 2000;

export class HomeSide implements Side<FromHome, FromMachine> {
  readonly schema = fromMachine;
  readonly isStrict = true;
  /** By name, the waiting mail that the machine could not take, and why. It is not offered that again. */
  readonly refused = new Map<string, string>();

  constructor(
    private readonly machine: string,
    private readonly surroundings: Pick<Surroundings, "context" | "log">,
  ) {}

  private get project(): Project {
    return this.surroundings.context().project;
  }

  limitMiB(): number {
    return this.project.config.maxBundleMiB ?? BUNDLE_LIMIT_MIB;
  }

  commitsOf(item: FromHome): string[] {
    if (item.kind === "setup" && item.start) return [item.start.head, ...item.start.tips.map(({ commit }) => commit)];
    return item.kind === "work" ? item.commits : [];
  }

  screen(item: FromMachine, commits: string[]): string | undefined {
    if (item.kind === "refusal") return commits.length > 0 ? "a refusal has no commits" : undefined;
    const sender = this.senderNamed(item.worker);
    if (!sender) return `${quoted(item.worker)} is no worker of the machine ${this.machine}`;
    const files = item.kind === "mail" ? item.files : [];
    return files.map(({ text }) => mailFault(this.project, sender, text)).find(Boolean);
  }

  apply(link: Link<FromHome>, { item, commits, fault }: Arrived<FromMachine>): Step[] {
    if (link.pending.length > MOST_PENDING) throw new Error("it gives no receipts, so no more of its mail is taken");
    if (item?.kind === "refusal") return this.takeBack(link, item);
    const [worker, sender] = [item && this.workerNamed(item.worker), item && this.senderNamed(item.worker)];
    if (sender && item?.kind === "done") {
      // Completed work is completed, even if the commits that it left behind cannot be had.
      const stint = item.stint && isAmong(commits, item.stint.commit) ? item.stint : undefined;
      return worker ? takeCompletion(this.project, link, worker, { ...item, stint }) : [];
    }
    const verdict =
      sender && item?.kind === "mail" && !fault
        ? takeMailFrom(this.project, link, sender, item, commits)
        : { fault: fault ?? "its role has been removed" };
    const files = item?.kind === "mail" ? item.files.map(({ name }) => name) : undefined;
    const subject = `${this.machine} ${files?.[0] ?? "item"}`;
    if (verdict.fault === undefined) {
      this.surroundings.log.write(verdict.event, subject);
      return verdict.steps;
    }
    this.surroundings.log.write("refused", `${subject} ${verdict.fault}`);
    spool(link, { kind: "refusal", reason: verdict.fault, worker: item?.worker, files, seq: link.received.seq });
    return [];
  }

  private workerNamed(wanted: string): Worker | undefined {
    return this.project.workers.find(({ name, machine }) => name === wanted && machine === this.machine);
  }

  private senderNamed(name: string): Sender | undefined {
    const { placement, roles } = this.project;
    const role = machineOf(placement, name) === this.machine && roles.find((own) => own.name === roleOf(name));
    return role ? { name, role } : undefined;
  }

  private takeBack(link: Link, { seq, reason }: ItemOf<"refusal">): Step[] {
    this.surroundings.log.write("refused-by", `${this.machine} ${reason}`);
    const claim = link.claims.find((own) => own.edition === seq);
    const worker = claim && this.workerNamed(claim.worker);
    const work = workOfClaim(worker, claim);
    if (!claim || !worker || !work) return [];
    endClaim(link, claim, true);
    for (const path of requeue(this.project, worker, [work])) this.refused.set(nameOf(path), reason);
    return [];
  }
}
