import { firstInOrder } from "../protocol/names.ts";
import { type WakeCause, wakeCause } from "../protocol/wake-policy.ts";
import { heldWork, type Work, waitingNames } from "../store/inbox.ts";
import type { Project, Role } from "../store/project.ts";
import { hasForwarded, roleFacts } from "../store/role-state.ts";
import { exists, statOf } from "../system/read.ts";

export interface WakeNeed {
  cause: WakeCause;
  /** The work or the mail that the wake is about. While it stays where it is, the role has not answered. */
  witness: string;
}

/** Looks at one role's mailbox again and again, without listing what cannot have changed the answer. */
export class WakeNeeds {
  /** Work that the role held when the daemon started, and that it has not yet been woken for. */
  owedStartWake: string | undefined;
  private firstWaiting: string | undefined;
  private forwarding: { version: string; forwarded: boolean } | undefined;

  constructor(role: Role, atStart: boolean) {
    this.owedStartWake = atStart ? heldWork(role)[0]?.path : undefined;
  }

  look(project: Project, role: Role): WakeNeed | undefined {
    const [work] = heldWork(role);
    if (work?.path !== this.owedStartWake) this.owedStartWake = undefined;
    if (!this.firstWaiting || !exists(this.firstWaiting)) {
      const names = waitingNames(role);
      this.firstWaiting = names.length > 0 ? role.mailbox.file("inbox/new", firstInOrder(names)) : undefined;
    }
    const witness = work?.path ?? this.firstWaiting;
    if (witness === undefined) return undefined;
    const hasMail = this.firstWaiting !== undefined;
    const facts = roleFacts(project, role, work, hasMail, (held) => hasMail && this.hasForwarded(project, role, held));
    const cause = wakeCause(facts, this.owedStartWake !== undefined);
    return cause && { cause, witness };
  }

  private hasForwarded(project: Project, role: Role, work: Work): boolean {
    const sources = [
      work.path,
      ...(["sent", "outbox", "inbox/marks"] as const).map((name) => role.mailbox.folder(name)),
      project.mailbox.folder("outbox"),
    ];
    const version = `${work.path} ${sources.map((path) => statOf(path)?.ctimeMs)}`;
    if (this.forwarding?.version !== version)
      this.forwarding = { version, forwarded: hasForwarded(project, role, work) };
    return this.forwarding.forwarded;
  }
}
