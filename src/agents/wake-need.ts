import type { Project } from "../project/project.ts";
import type { Worker } from "../project/roles.ts";
import { type WakeCause, wakeCause } from "../protocol/wake.ts";
import { hasForwarded, workFacts } from "../queue/work/progress.ts";
import { firstInOrder, waitingNames } from "../store/mail/inbox.ts";
import { currentWork } from "../store/mail/work.ts";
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

  constructor(worker: Worker, atStart: boolean) {
    this.owedStartWake = atStart ? currentWork(worker)[0]?.path : undefined;
  }

  look(project: Project, worker: Worker): WakeNeed | undefined {
    const [work] = currentWork(worker);
    if (work?.path !== this.owedStartWake) this.owedStartWake = undefined;
    if (!this.firstWaiting || !exists(this.firstWaiting)) {
      this.firstWaiting = firstInOrder(worker.role, waitingNames(worker.role))?.path;
    }
    const witness = work?.path ?? this.firstWaiting;
    if (witness === undefined) return undefined;
    const hasMail = this.firstWaiting !== undefined;
    const facts = workFacts(
      project,
      worker,
      work,
      hasMail,
      (current) => hasMail && hasForwarded(project, worker, current),
    );
    const cause = wakeCause(facts, this.owedStartWake !== undefined);
    return cause && { cause, witness };
  }
}
