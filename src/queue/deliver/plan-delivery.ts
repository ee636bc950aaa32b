import { statePath } from "../../project/layout.ts";
import type { Place } from "../../project/mailbox.ts";
import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { HANDOFF_LIMIT, header, identityOf, inboxCopy } from "../../protocol/handoff.ts";
import { copyName, deliveryName, nameFromHeaders } from "../../protocol/names.ts";
import { routeOf, senderOf } from "../../protocol/routing.ts";
import type { Leg, Task } from "../../protocol/tasks/task.ts";
import { legOf } from "../../protocol/tasks/task.ts";
import type { Tasks } from "../../protocol/tasks/tasks.ts";
import { instantAfter, parseInstant } from "../../protocol/time.ts";
import { digestOf, readArchiveIndex } from "../../store/archive-index.ts";
import type { Addressee } from "../../store/mail/copies.ts";
import { CopyIndex, type CopyState, isNameInUse } from "../../store/mail/copies.ts";
import { freeOriginalPath } from "../../store/mail/free-paths.ts";
import type { Mail, MailFile } from "../../store/mail/mail.ts";
import { hasSameText, modeOf, readMail } from "../../store/mail/mail.ts";
import { markWorkUnseen } from "../../store/mail/marks.ts";
import { hasVoucher, voucherPath } from "../../store/mail/vouchers.ts";
import { readTasks } from "../../store/tasks.ts";
import { type NewContent, removeDurably } from "../../system/fs/durable.ts";
import { exists } from "../../system/fs/read.ts";
import type { Stillness } from "../../system/fs/stillness.ts";
import { needsApproval } from "../approval/rule.ts";
import { boardMoveFor } from "../board/moves.ts";
import { hasTask } from "../tasks/assignment.ts";
import { addresseesOf, decidingWorker } from "./addressees.ts";

export interface Delivery {
  kind: "deliver";
  mail: Mail;
  hasVoucher: boolean;
  sender?: Role;
  recipients: Role[];
  /** Only for those who lack one. */
  copies: NewContent[];
  /** `isLate` if an earlier attempt made some of the copies. */
  boardMove?: { tasks: Task[]; lane: string | undefined; leg: Leg; isLate: boolean };
  sent: Place;
}

export type Plan =
  | Delivery
  | { kind: "hold"; mail: Mail; hasVoucher: boolean }
  | { kind: "fail"; reason: string }
  /** All its tasks are cancelled. */
  | { kind: "withdraw" }
  /** It was delivered before, and is in the archive. */
  | { kind: "pruned" }
  | { kind: "wait"; ms: number }
  | { kind: "gone" };

/** Decides what becomes of each file in one burst, reading each table once. Use it with the queue locked. */
export class Planner {
  private readonly indexes = new Map<Role, CopyIndex>();
  /** The copies and identities that earlier plans will write, which the disk does not show yet. */
  private readonly promised = new Set<string>();
  private readonly movedTasks = new Set<string>();
  private readTasks: Tasks | undefined;
  private archiveIndex: string | undefined;

  constructor(
    private readonly project: Project,
    private readonly stillness: Stillness,
  ) {}

  get tasks(): Tasks {
    this.readTasks ??= readTasks(this.project.root);
    return this.readTasks;
  }

  plan(offer: MailFile): Plan {
    const { project } = this;
    const mail = readMail(offer);
    if (!mail) return { kind: "gone" };
    const vouched = mail.defect === undefined && hasVoucher(mail);
    const ms = vouched ? 0 : this.stillness.remaining(offer.path);
    if (ms > 0) return { kind: "wait", ms };
    // It may have grown between the read and the look that found it still.
    const settled = vouched ? mail : readMail(offer);
    if (!settled) return { kind: "gone" };
    if (settled.defect !== undefined) return { kind: "fail", reason: `the file ${settled.defect}` };
    if (settled.stats.size > HANDOFF_LIMIT)
      return { kind: "fail", reason: "the file is larger than the limit of 8 MiB" };

    if (!vouched) {
      this.archiveIndex ??= readArchiveIndex(project.root);
      if (this.archiveIndex !== "" && this.archiveIndex.includes(digestOf(settled))) return { kind: "pruned" };
    }
    const route = routeOf(settled.handoff, project.roles);
    if (route.fault === undefined) return this.planRouted(settled, vouched, route.recipients);
    // The launcher rewrites roles.tsv in place, and half a table must not fail good mail.
    const rolesMs = this.stillness.remaining(statePath(project.root, "roles"));
    return rolesMs > 0 ? { kind: "wait", ms: rolesMs } : { kind: "fail", reason: route.fault };
  }

  private planRouted(mail: Mail, vouched: boolean, recipients: Role[]): Plan {
    const { project } = this;
    const { handoff } = mail;
    const sender = senderOf(handoff, project.roles);
    const sent = (sender ?? mail.place).mailbox.place("sent");
    const name = deliveryName(mail.name, handoff);
    const identity = identityOf(handoff);
    const isFirstOffer = vouched && !exists(`${sent.folder}/${mail.name}`);
    // The same mail may also wait under its own name, with a voucher. That would skip the history check, and deliver it twice.
    for (const mailbox of vouched ? [] : new Set([project.mailbox, sender?.mailbox ?? project.mailbox])) {
      removeDurably(voucherPath(mailbox, nameFromHeaders(handoff)));
    }
    const tasks = hasTask(mail) ? this.tasks : undefined;
    const addressees = recipients.flatMap((role) => addresseesOf(project, role, handoff, tasks));
    const states = addressees.map((addressee) => this.copyStateOf(addressee, mail, name, isFirstOffer, sent));
    const existing = states.flatMap((state) => (state.kind === "has" ? [state.copy] : []));
    if (existing.length === 0 && tasks?.of(handoff).every(({ cancelled }) => cancelled)) return { kind: "withdraw" };
    if (existing.length === 0 && needsApproval(handoff, project, tasks))
      return { kind: "hold", mail, hasVoucher: vouched };
    const move = tasks && boardMoveFor(project, handoff, tasks, this.movedTasks);
    if (move?.fault !== undefined && existing.length === 0) return { kind: "fail", reason: move.fault };

    const enqueued_at = instantAfter(header(handoff, "created_at"), Date.now());
    const copies = addressees.flatMap(({ role }, index): NewContent[] => {
      const state = states[index];
      if (!state || state.kind === "has") return [];
      const path = state.kind === "cut" ? state.stump.path : role.mailbox.file("inbox/new", state.freeName);
      return [{ path, text: inboxCopy(handoff, { recipient: role.name, enqueued_at }), mode: modeOf(mail) }];
    });
    const promises = [identity, ...copies.map(({ path }) => path.toLowerCase())];
    // It repeats, or wants a name of, a file earlier in this burst. The next burst will see that one's copies.
    if (promises.some((promise) => this.promised.has(promise))) return { kind: "wait", ms: 0 };
    for (const promise of promises) this.promised.add(promise);

    const at = Math.min(...existing.map((copy) => parseInstant(header(copy.handoff, "enqueued_at")) ?? 0), Date.now());
    const isLate = existing.length > 0;
    const moving =
      tasks && move?.fault === undefined
        ? stillToMove(move?.tasks ?? [], tasks, mail, sent, isLate ? at : undefined)
        : [];
    const boardMove =
      move && move.fault === undefined && moving.length > 0
        ? {
            tasks: moving,
            lane: move.lane,
            leg: { ...legOf(handoff, name, at, project.pipeline), reservedFor: decidingWorker(addressees) },
            isLate,
          }
        : undefined;
    for (const { id } of moving) this.movedTasks.add(id);
    return { kind: "deliver", mail, hasVoucher: vouched, sender, recipients, copies, boardMove, sent };
  }

  private copyStateOf(addressee: Addressee, mail: Mail, name: string, isFirstOffer: boolean, sent: Place): CopyState {
    const { role, suffix } = addressee;
    const freeName = copyName(name, suffix);
    if (isFirstOffer && !isNameInUse(role, freeName)) return { kind: "lacks", freeName };
    const index = this.indexes.get(role) ?? new CopyIndex(role);
    this.indexes.set(role, index);
    const state = index.stateOf(mail, name, sent, addressee);
    if (state.kind === "cut") markWorkUnseen(state.stump);
    return state;
  }
}

function hasTwinIn(mail: Mail, folder: string): boolean {
  return hasSameText(mail.path, `${folder}/${mail.name}`);
}

/** Where an original goes. It takes the place only of a file with the same bytes, left by an earlier attempt. */
export function destinationIn(mail: Mail, folder: string): string {
  return hasTwinIn(mail, folder) ? `${folder}/${mail.name}` : freeOriginalPath(folder, mail.name);
}

/** A delivery that is done again moves only tasks whose cards nobody has touched since its first attempt. */
function stillToMove(moving: Task[], tasks: Tasks, mail: Mail, sent: Place, firstAttempt: number | undefined): Task[] {
  if (moving.length > 0 && hasTwinIn(mail, sent.folder)) return [];
  if (firstAttempt === undefined) return moving;
  return moving.filter((task) => (parseInstant(tasks.cardOf(task)?.updated) ?? 0) <= firstAttempt);
}
