import type { Context } from "../../project/context.ts";
import { header } from "../../protocol/handoff.ts";
import { ATTEMPTS_BEFORE_ALERT } from "../../protocol/wake.ts";
import type { LiveState, WorkerState } from "../../report/status/live-state.ts";
import { liveStateOf } from "../../report/status/live-state.ts";
import type { Stall, StallCode } from "../../report/status/stall.ts";
import { findStalls } from "../../report/status/stalls.ts";
import { readTaskReport } from "../../report/status/task-state.ts";
import type { DaemonReport } from "../../store/daemon-state.ts";
import { stateAgeMs } from "../../store/daemon-state.ts";
import { readSoundMail } from "../../store/mail/mail.ts";
import { failedFiles, reasonFor } from "../../store/mail/set-aside.ts";
import { runChild } from "../../system/child.ts";
import { eventually, uptime } from "../../system/clock.ts";
import { FolderWatch } from "../../system/fs/watch.ts";
import type { DaemonLog } from "../log.ts";
import type { Service } from "../service.ts";
import { tickAfter } from "../service.ts";
import type { Waker } from "./waker.ts";

const CHECK_EVERY_MS = 3000;
const DEADLINE_MS = 30_000;
const ASKING_MS = 60_000;

/** One thing that needs a person. `key` stays the same for as long as it is the same thing. */
interface Alert {
  key: string;
  role: string;
  cause: string;
  reason: string;
  /** It does not need a person yet. A new daemon counts wakes afresh, and must not take that for the end of an alert. */
  isEarly?: boolean;
}

/** The stalls that are not going to clear by themselves, and their names in SWARMFORGE_CAUSE. */
const STALL_CAUSES: Partial<Record<StallCode, string>> = {
  "held-for-approval": "held",
  "mailbox-lost": "failed",
  "several-in-process": "stalled",
  "work-stalled": "stalled",
  "agent-busy": "stalled",
  "claim-stuck": "stalled",
  "task-dropped": "dropped",
  "task-blocked": "stalled",
  "receipt-overdue": "machine",
  "machine-trouble": "machine",
};

/** Runs `alertCommand` once for each thing that needs a person, one at a time. */
export class Alerter implements Service {
  readonly name = "alerter";
  readonly bell = new FolderWatch();
  private checkAt = 0;
  private lasting: Alert[] = [];

  /** `alerted` comes from the last daemon, so that a restart repeats nothing. */
  constructor(
    private readonly context: () => Context,
    private readonly log: DaemonLog,
    private readonly waker: Waker,
    private readonly report: () => DaemonReport,
    public alerted: string[],
  ) {}

  async turn(): Promise<void> {
    const context = this.context();
    const { alertCommand } = context.project.config;
    if (!alertCommand) return;
    if (uptime() >= this.checkAt) {
      const state = liveStateOf(context.project, { running: true }, this.report());
      this.lasting = lastingAlerts(state, (await readTaskReport(context, state, false)).stalls);
      this.checkAt = tickAfter(CHECK_EVERY_MS);
    }
    const alerts = [...this.lasting, ...this.unansweredWakes()];
    const [current, former] = [new Set(alerts.map(({ key }) => key)), new Set(this.alerted)];
    this.alerted = this.alerted.filter((key) => current.has(key));
    for (const alert of alerts.filter(({ key, isEarly }) => !isEarly && !former.has(key))) {
      if (context.signal?.aborted) return;
      this.alerted.push(alert.key);
      await this.run(context, alertCommand, alert);
    }
  }

  /** A dialog and a lost agent have alerts of their own. */
  private unansweredWakes(): Alert[] {
    const { agents } = this.report();
    return this.waker.unanswered().flatMap(({ worker, cause, spell, attempts, obstacle }) => {
      if (agents[worker]?.state === "asking" || agents[worker]?.state === "gone") return [];
      const reason = obstacle?.text ?? `${ATTEMPTS_BEFORE_ALERT} wakes went unanswered`;
      return { key: `${cause} ${spell}`, role: worker, cause, reason, isEarly: attempts < ATTEMPTS_BEFORE_ALERT };
    });
  }

  private async run({ project, env, signal }: Context, command: string, { role, cause, reason }: Alert): Promise<void> {
    const told = {
      SWARMFORGE_ROOT: project.root,
      SWARMFORGE_ROLE: role,
      SWARMFORGE_CAUSE: cause,
      SWARMFORGE_REASON: reason,
    };
    const running = runChild("/bin/sh", ["-c", command], {
      cwd: project.root,
      env: { ...env, ...told },
      deadlineMs: DEADLINE_MS,
    }).then(({ ok, stderr }) =>
      this.log.write(ok ? "alert" : "alert-failed", `${role} ${ok ? reason : stderr.trim()}`),
    );
    // A slow alert must not hold up the daemon's stop.
    let isRunning = true;
    void running.then(() => (isRunning = false));
    await eventually(() => !isRunning || signal?.aborted === true, DEADLINE_MS);
  }
}

function lastingAlerts(state: LiveState, ofTasks: Stall[]): Alert[] {
  const keyed = [...findStalls(state), ...ofTasks.map((stall) => ({ ...stall, path: `${stall.role} ${stall.task}` }))];
  const stalls = keyed.flatMap(({ code, role = "", worker, path, message, passing }) => {
    const cause = passing ? undefined : STALL_CAUSES[code];
    return cause ? { key: `${code} ${path}`, role: worker ?? role, cause, reason: message } : [];
  });
  const failed = failedFiles(state.project).map((file): Alert => {
    const from = readSoundMail([file]).map(({ handoff }) => header(handoff, "from"))[0] ?? "";
    return {
      key: `failed ${file.path}`,
      role: from,
      cause: "failed",
      reason: `${file.name} could not be delivered: ${reasonFor(file)}`,
    };
  });
  return [...state.workers.flatMap((worker) => agentAlert(worker, state.now) ?? []), ...stalls, ...failed];
}

function agentAlert({ worker: { name }, agent, launch, lastLines }: WorkerState, now: number): Alert | undefined {
  const alert = (cause: string, reason: string): Alert => ({ key: `${cause} ${name}`, role: name, cause, reason });
  if (agent?.state === "asking" && stateAgeMs(agent, undefined, now) >= ASKING_MS)
    return alert("asking", `${name} has been waiting for an answer to a dialog for a minute.`);
  if (launch?.gaveUp)
    return alert(
      "gone",
      [`${name}'s agent keeps ending, and is no longer restarted. It last showed:`, ...lastLines].join("\n"),
    );
  // While the daemon restarts an agent, no person is needed.
  return agent?.state === "gone" && !launch?.isUp
    ? alert("gone", `${name} has lost its agent: ${agent.obstacle?.text}.`)
    : undefined;
}
