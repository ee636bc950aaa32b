import type { Project } from "../project/project.ts";
import { wakeSettingsOf } from "../project/project.ts";
import type { Worker } from "../project/roles.ts";
import { isPool } from "../project/roles.ts";
import type { WakeSettings } from "../protocol/formats/config-json.ts";
import type { Reminder, WakeCause } from "../protocol/wake.ts";
import { isAbsence, wakeCause } from "../protocol/wake.ts";
import { hasForwarded, workFacts } from "../queue/work/progress.ts";
import type { AgentRecord } from "../store/daemon-state.ts";
import { stateAgeMs } from "../store/daemon-state.ts";
import { firstInOrder, waitingNames } from "../store/mail/inbox.ts";
import type { Work } from "../store/mail/work.ts";
import { currentWork } from "../store/mail/work.ts";
import { exists } from "../system/fs/read.ts";
import type { Share } from "./pool-mail.ts";

export interface WakeNeed {
  cause: WakeCause;
  /** The work or the mail that the wake is about. While it stays where it is, the worker has not answered. */
  witness: string;
  /** Needs with the same spell are one. It is the witness, unless other workers can take that. */
  spell: string;
}

/** Looks at one worker again and again, without listing what cannot have changed the answer. */
export class WakeNeeds {
  /** The current work, and a reminder of it that has not reached the agent yet. */
  private workPath: string | undefined;
  private owed: Reminder | undefined;
  /** The last reminder that seemed to reach it, until it is seen to take a turn. */
  private unproven: Reminder | undefined;
  private pid: number | undefined;
  private firstWaiting: string | undefined;
  /** In a pool, the mail that it is to be woken for. */
  share: Share | undefined;
  /** The last look found neither work nor mail. */
  foundNothing = true;

  constructor(worker: Worker, atStart: boolean) {
    this.workPath = currentWork(worker)[0]?.path;
    this.owed = atStart ? "daemon-start" : undefined;
  }

  look(project: Project, worker: Worker, agent: AgentRecord | undefined): WakeNeed | undefined {
    const [work] = currentWork(worker);
    if (isPool(worker.role))
      this.firstWaiting = this.share && exists(this.share.witness) ? this.share.witness : undefined;
    else if (!this.firstWaiting || !exists(this.firstWaiting))
      this.firstWaiting = firstInOrder(worker.role, waitingNames(worker.role))?.path;
    const reminder = this.reminder(work, agent, wakeSettingsOf(project, worker));
    const witness = work?.path ?? this.firstWaiting;
    this.foundNothing = witness === undefined;
    if (witness === undefined) return undefined;
    const hasMail = this.firstWaiting !== undefined;
    const facts = workFacts(
      project,
      worker,
      work,
      hasMail,
      (current) => hasMail && hasForwarded(project, worker, current),
    );
    const cause = wakeCause(facts, reminder);
    return cause && { cause, witness, spell: (cause === "mail" && this.share?.spell) || witness };
  }

  /** Any wake reminds the agent of its work. After a limit, only its going on shows that the wake was of use. */
  woken({ cause, witness }: WakeNeed, agent: AgentRecord | undefined): void {
    if (this.owed !== "limited") this.owed = undefined;
    this.unproven = cause === "restarted" || cause === "daemon-start" || cause === "idle-work" ? cause : undefined;
    if (agent && cause === "idle-work") agent.remindedOf = witness;
  }

  private reminder(
    work: Work | undefined,
    agent: AgentRecord | undefined,
    { idleMinutes }: WakeSettings,
  ): Reminder | undefined {
    const isReplaced = agent?.pid !== undefined && this.pid !== undefined && agent.pid !== this.pid;
    // 0 stands for an agent that is known to be absent, so that whichever comes is a new one.
    this.pid = agent?.pid ?? (isAbsence(agent?.obstacle) ? 0 : this.pid);
    if (work?.path !== this.workPath) [this.workPath, this.owed, this.unproven] = [work?.path, undefined, undefined];
    else if (isReplaced) this.owed = "restarted";
    // Work that was released and is claimed again has the same path.
    if (agent && !work) agent.remindedOf = undefined;
    if (!work || !agent) return this.owed;

    if (agent.state === "limited") this.owed = "limited";
    else if (this.owed === "limited" && agent.state === "idle") this.owed = undefined;
    // Text that is back in the input after a turn was put there by a person's Escape, and is theirs to send.
    if (agent.state === "busy" || agent.state === "limited") this.unproven = undefined;
    if (this.unproven && agent.hasUnsentWake) return this.owed ?? this.unproven;
    const isIdleTooLong = agent.state === "idle" && stateAgeMs(agent, work, Date.now()) >= idleMinutes * 60_000;
    return this.owed ?? (isIdleTooLong && agent.remindedOf !== work.path ? "idle-work" : undefined);
  }
}
