import type { Project, Role } from "../project/project.ts";
import { type WakeCause, wakeCause } from "../protocol/wake.ts";
import { hasForwarded, roleFacts } from "../queue/work/progress.ts";
import { currentWork, firstInOrder, waitingNames } from "../store/mail/inbox.ts";
import { exists } from "../system/fs/read.ts";

export interface WakeNeed {
  cause: WakeCause;
  /** The work or the mail that the wake is about. While it stays where it is, the role has not answered. */
  witness: string;
}

/** Looks at one role's mailbox again and again, without listing what cannot have changed the answer. */
export class WakeNeeds {
  /** Work that the role had when the daemon started, and that it has not yet been woken for. */
  owedStartWake: string | undefined;
  private firstWaiting: string | undefined;

  constructor(role: Role, atStart: boolean) {
    this.owedStartWake = atStart ? currentWork(role)[0]?.path : undefined;
  }

  look(project: Project, role: Role): WakeNeed | undefined {
    const [work] = currentWork(role);
    if (work?.path !== this.owedStartWake) this.owedStartWake = undefined;
    if (!this.firstWaiting || !exists(this.firstWaiting)) {
      const first = firstInOrder(role, waitingNames(role));
      this.firstWaiting = first && role.mailbox.file("inbox/new", first);
    }
    const witness = work?.path ?? this.firstWaiting;
    if (witness === undefined) return undefined;
    const hasMail = this.firstWaiting !== undefined;
    const facts = roleFacts(project, role, work, hasMail, (current) => hasMail && hasForwarded(project, role, current));
    const cause = wakeCause(facts, this.owedStartWake !== undefined);
    return cause && { cause, witness };
  }
}
