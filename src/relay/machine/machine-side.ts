// What a machine does with each item from the home.

import type { Project } from "../../project/project.ts";
import { commitOf } from "../../protocol/fields.ts";
import { roleOf } from "../../protocol/formats/roles-tsv.ts";
import { parseHandoff } from "../../protocol/handoff.ts";
import type { Step } from "../../store/journal/steps.ts";
import type { Link } from "../../store/links.ts";
import { spool } from "../../store/links.ts";
import { fileIn } from "../../store/mail/mail.ts";
import { failing } from "../../store/mail/set-aside.ts";
import { exists } from "../../system/fs/read.ts";
import type { Surroundings } from "../end.ts";
import type { Arrived, Side } from "../exchange.ts";
import type { FromHome, FromMachine, ItemOf } from "../wire.ts";
import { BUNDLE_LIMIT_MIB, fromHome } from "../wire.ts";
import { collect } from "./collect.ts";
import { takeSetup } from "./take-setup.ts";
import { dropWork, takeWork } from "./take-work.ts";

export class MachineSide implements Side<FromMachine, FromHome> {
  readonly schema = fromHome;
  readonly isStrict = false;

  constructor(private readonly surroundings: Pick<Surroundings, "context" | "log">) {}

  private get project(): Project {
    return this.surroundings.context().project;
  }

  limitMiB(): number {
    return this.project.config.maxBundleMiB ?? BUNDLE_LIMIT_MIB;
  }

  commitsOf(item: FromMachine): string[] {
    if (item.kind === "mail") return item.files.flatMap(({ text }) => commitOf(parseHandoff(text)) ?? []);
    return item.kind === "done" && item.stint ? [item.stint.commit] : [];
  }

  screen(): undefined {}

  apply(link: Link<FromMachine>, { item, fault }: Arrived<FromHome>): Step[] {
    const { project } = this;
    const { log } = this.surroundings;
    if (item?.kind === "setup") return takeSetup(project.root, project.placement.joined?.name ?? "", item);
    if (item?.kind === "refusal") return this.fail(item);
    // What was sent before this arrived belongs to the claims as they were.
    const sent = collect(project, link, undefined);
    if (item?.kind === "drop") {
      log.write("taken-back", `claim ${item.claim}`);
      return [...sent, ...dropWork(project, link, item.claim, !item.isHandedOn)];
    }
    const worker = project.workers.find(({ name }) => name === item?.worker);
    if (item && worker && !fault) {
      log.write("received", `${worker.name} ${item.batch ?? item.files[0]?.name}`);
      return [...sent, ...takeWork(project, link, worker, item)];
    }
    const reason = fault ?? "it is for no worker of this machine";
    log.write("refused", reason);
    spool(link, { kind: "refusal", reason, seq: link.received.seq });
    return [...sent, ...(item ? dropWork(project, link, item.claim) : [])];
  }

  private fail({ worker: name, files = [], reason }: ItemOf<"refusal">): Step[] {
    this.surroundings.log.write("failed", `${files[0] ?? "an item"} ${reason}`);
    return failingSent(this.project, name, files, `the home refused it: ${reason}`);
  }
}

/** Originals that the home will never deliver go from `sent/` to `failed/`. */
export function failingSent({ roles }: Project, worker: string | undefined, names: string[], reason: string): Step[] {
  const sent = roles.find(({ name }) => name === roleOf(worker ?? ""))?.mailbox.place("sent");
  const files = sent ? names.map((name) => fileIn(sent, name)) : [];
  return files.flatMap((file) => (exists(file.path) ? failing(file, reason) : []));
}
