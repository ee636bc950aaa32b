import type { Project } from "../project/project.ts";
import { isHandoffName } from "../protocol/names.ts";
import type { MailFile } from "../store/mail/mail.ts";
import { fileIn } from "../store/mail/mail.ts";
import { heldFiles } from "../store/mail/outboxes.ts";
import { uptime } from "../system/clock.ts";
import { FolderWatch } from "../system/fs/watch.ts";

/** In case events are lost, all held files are read again, after this long for each of them. */
const PAUSE_PER_FILE_MS = 50;

/** Tells which held files may have been edited, so that a long list of holds is not read again and again. */
export class HoldWatch {
  private readonly changed = new Set<string>();
  private readonly watch: FolderWatch;
  private readAllAt = 0;

  constructor(ring: () => void) {
    this.watch = new FolderWatch((name) => {
      if (!isHandoffName(name)) return false;
      this.changed.add(name);
      ring();
      return false;
    });
  }

  take(project: Project): MailFile[] {
    const place = project.mailbox.place("pending_approval");
    const names = [...this.changed];
    this.changed.clear();
    // It rings only for an event without a name.
    if (uptime() < this.readAllAt && !this.watch.isBlind() && !this.watch.hasRung())
      return names.map((name) => fileIn(place, name));
    this.watch.arm([place.folder]);
    const files = heldFiles(project);
    this.readAllAt = uptime() + files.length * PAUSE_PER_FILE_MS;
    return files;
  }

  /** For files that must be looked at once more. */
  keep(files: MailFile[]): void {
    for (const { name } of files) this.changed.add(name);
  }

  close(): void {
    this.watch.close();
  }
}
