import { archivePanes } from "../agents/tmux/panes.ts";
import type { Project, Role } from "../project/project.ts";
import { unfinishedEntries } from "../store/journal/journal.ts";
import { withQueue } from "../store/locks.ts";
import { dropOrphanVouchers } from "../store/mail/vouchers.ts";
import { bestEffort, errorMessage } from "../system/failure.ts";
import { LiveProject } from "./live-project.ts";
import { DaemonLog, type Echo } from "./log.ts";
import { Courier, type Delivered } from "./services/courier.ts";
import { Waker } from "./services/waker.ts";

/** The parts that the daemon and `--once` share, wired together. */
export class PostOffice {
  readonly log: DaemonLog;
  readonly courier: Courier;
  readonly waker: Waker;
  /** Whether recipients are woken after each burst, rather than when the caller says. */
  wakesAtOnce = false;
  private readonly live: LiveProject;
  private readonly toArchive = new Set<string>();
  private archiving: Promise<void> | undefined;

  constructor(project: Project, echo: Echo | undefined, afterWake: () => void = () => {}) {
    this.log = new DaemonLog(project.root, echo);
    this.live = new LiveProject(project, this.log);
    this.courier = new Courier(
      () => this.project(),
      this.log,
      (delivered) => this.followUp(delivered),
    );
    this.waker = new Waker(this.log, afterWake);
    const sweep = (): void => {
      if (unfinishedEntries(project.root).length === 0) project.mailboxes.forEach(dropOrphanVouchers);
    };
    bestEffort(() => withQueue(project.root, sweep, 1000));
  }

  project(): Project {
    return this.live.current();
  }

  async settled(): Promise<void> {
    await Promise.all([this.waker.settled(), this.archiving]);
    this.log.flush();
  }

  private followUp(delivered: Delivered[]): void {
    const project = this.project();
    const concerned = new Set<Role>();
    for (const { sender, recipients, approved } of delivered) {
      for (const role of recipients) concerned.add(role);
      if (sender && project.profile.archivesPanes) this.toArchive.add(sender.name);
      if (!sender || !approved || recipients.includes(sender)) continue;
      this.waker.unblocked.add(sender.name);
      concerned.add(sender);
    }
    if (this.wakesAtOnce) this.waker.look(project, [...concerned]);
    if (this.toArchive.size > 0) this.archiving ??= this.archive();
  }

  /** One capture at a time, however fast the mail comes. */
  private async archive(): Promise<void> {
    while (this.toArchive.size > 0) {
      const project = this.project();
      const roles = project.roles.filter(({ name }) => this.toArchive.has(name));
      this.toArchive.clear();
      await archivePanes(project, roles).catch((error) => this.log.write("failed-to-archive", errorMessage(error)));
    }
    this.archiving = undefined;
  }
}
