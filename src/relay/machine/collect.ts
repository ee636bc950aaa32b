// What this machine's workers have sent and completed goes into the link, in that order. Call with the queue locked.

import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { workerThatSent } from "../../project/roles.ts";
import { allTaskKeysOf, commitOf, followedIdsOf } from "../../protocol/fields.ts";
import { header, renderHandoff } from "../../protocol/handoff.ts";
import { parseSubmitId } from "../../protocol/names.ts";
import { senderOf } from "../../protocol/routing.ts";
import type { Step } from "../../store/journal/steps.ts";
import type { Claim, Link } from "../../store/links.ts";
import { endClaim, spool, workOfClaim } from "../../store/links.ts";
import { freeOriginalPath } from "../../store/mail/free-paths.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { readMail } from "../../store/mail/mail.ts";
import { scanOutboxes } from "../../store/mail/outboxes.ts";
import { failing } from "../../store/mail/set-aside.ts";
import { hasVoucher, voucherPath } from "../../store/mail/vouchers.ts";
import { readTasks } from "../../store/tasks.ts";
import { bestEffort } from "../../system/failure.ts";
import { exists, MIB } from "../../system/fs/read.ts";
import type { Stillness } from "../../system/fs/stillness.ts";
import { compareText } from "../../text/wording.ts";
import type { FromMachine } from "../wire.ts";
import { ENVELOPE_LIMIT, fileName } from "../wire.ts";

/** The link is written whole at each change, so the rest of a backlog waits in the outbox. */
const hasRoom = ({ pending }: Link): boolean => pending.length < 32 && JSON.stringify(pending).length < MIB;

/** The claim's files that are still in process. A folder that cannot be read says nothing, and holds up no other worker. */
function filesLeft({ workers }: Project, claim: Claim): string[] {
  const worker = workers.find(({ name }) => name === claim.worker);
  return bestEffort(() => workOfClaim(worker, claim)?.files.map(({ name }) => name) ?? []) ?? claim.files;
}

/** Whether `collect` may have something to do. It takes no lock. */
export function hasResults(project: Project, link: Link): boolean {
  const hasEnded = (claim: Claim): boolean => filesLeft(project, claim).length < claim.files.length;
  return hasRoom(link) && (link.claims.some(hasEnded) || scanOutboxes(project.mailboxes).offers.length > 0);
}

/** Without `stillness` it takes all that `submit` has written, however much, and leaves what may still be growing. */
export function collect(project: Project, link: Link<FromMachine>, stillness: Stillness | undefined): Step[] {
  const steps: Step[] = [];
  const sendable: { mail: Mail; worker: Worker; order: string }[] = [];
  for (const offer of scanOutboxes(project.mailboxes).offers) {
    // Asked before the read, as a file may be finished between the two.
    const isStill = stillness?.remaining(offer.path) === 0;
    const mail = readMail(offer);
    if (!mail || !(isStill || (mail.defect === undefined && hasVoucher(mail)))) continue;
    const role = mail.defect === undefined ? senderOf(mail.handoff, project.roles) : undefined;
    const worker = role && mail.defect === undefined ? workerThatSent(role, mail.handoff) : undefined;
    if (mail.defect !== undefined) steps.push(...failing(offer, `the file ${mail.defect}`));
    else if (!worker || worker.machine) steps.push(...failing(offer, "it is from no worker of this machine"));
    else if (!fileName.safeParse(mail.name).success) steps.push(...failing(offer, "its name has a control character"));
    else {
      const { stamp = "~", sequence = mail.name } = parseSubmitId(header(mail.handoff, "id")) ?? {};
      sendable.push({ mail, worker, order: `${stamp} ${sequence.padStart(15)}` });
    }
  }
  // A handoff's reverse copies go with it.
  const sendings = Map.groupBy(
    sendable.sort((a, b) => compareText(a.order, b.order)),
    ({ mail: { handoff, path }, worker }) =>
      commitOf(handoff) ? `${worker.name} ${commitOf(handoff)} ${header(handoff, "created_at")}` : path,
  );
  const behind = new Set<string>();
  for (const own of sendings.values()) {
    const [{ worker }] = own as [(typeof own)[number]];
    if (stillness && !hasRoom(link)) behind.add(worker.name);
    else
      steps.push(
        ...send(
          link,
          worker,
          own.map(({ mail }) => mail),
        ),
      );
  }
  for (const claim of link.claims) if (!behind.has(claim.worker)) reportEnd(project, link, claim);
  return steps;
}

/** An agent is not stopped when its work is taken back, so what it sends of that work later must still name it. */
function claimFor({ claims, former }: Link, worker: Worker, { handoff }: Mail): number | undefined {
  const keys = commitOf(handoff) ? allTaskKeysOf(handoff) : followedIdsOf(handoff);
  const [current] = claims.filter((claim) => claim.worker === worker.name);
  const isAbout = (claim: Pick<Claim, "worker" | "keys">): boolean =>
    claim.worker === worker.name &&
    claim.keys.some((key) => keys.some((own) => own.toLowerCase() === key.toLowerCase()));
  if (current && isAbout(current)) return current.number;
  const ended = former.find(isAbout);
  return ended?.isTakenBack ? ended.number : undefined;
}

function send(link: Link<FromMachine>, worker: Worker, files: Mail[]): Step[] {
  const texts = files.map(({ name, handoff }) => ({ name, text: renderHandoff(handoff) }));
  if (Buffer.byteLength(JSON.stringify(texts)) > ENVELOPE_LIMIT - MIB)
    return files.flatMap((file) => failing(file, "with its reverse copies it is too large to send home"));
  spool(link, { kind: "mail", worker: worker.name, claim: claimFor(link, worker, files[0] as Mail), files: texts });
  return files.flatMap(({ path, name, place }): Step[] => [
    { do: "move", path, to: freeOriginalPath(worker.role.mailbox.folder("sent"), name) },
    { do: "remove", path: voucherPath(place.mailbox, name) },
  ]);
}

function reportEnd(project: Project, link: Link<FromMachine>, claim: Claim): void {
  const left = filesLeft(project, claim);
  if (left.length === claim.files.length) return;
  const item = { kind: "done", worker: claim.worker, claim: claim.number, edition: claim.edition } as const;
  if (left.length > 0) {
    spool(link, { ...item, files: claim.files.filter((name) => !left.includes(name)) });
    claim.files = left;
    return;
  }
  const completed = project.workers.find(({ name }) => name === claim.worker)?.role.mailbox.folder("inbox/completed");
  const isCompleted = [claim.work, ...claim.files].some((name) => exists(`${completed}/${name}`));
  const tasks = readTasks(project.root).records.filter(({ id }) => claim.keys.includes(id));
  const stint = tasks
    .flatMap(({ dropped, cancelled, unsent = [] }) => (dropped || cancelled ? unsent.slice(-1) : []))
    .find(({ by }) => by === claim.worker);
  spool(link, { ...item, stint, isLost: isCompleted ? undefined : true });
  endClaim(link, claim);
}
