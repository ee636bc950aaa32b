// What only several files together can show: altered, doubled and missing copies.

import { relative } from "@std/path";
import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { splitRecipients } from "../../protocol/fields.ts";
import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import { comparableBody, findHeader, header, IDENTITY_HEADERS } from "../../protocol/handoff.ts";
import { idInName, isSubmitId, reservedFor, withoutPrefixes } from "../../protocol/names.ts";
import { fileIn, pathOf, readSoundMail } from "../../store/mail/mail.ts";
import { isMailboxLost } from "../../store/shield.ts";
import { isFolder } from "../../system/fs/read.ts";
import { quoted } from "../../text/wording.ts";
import type { Code } from "../codes.ts";
import { type Finding, finding } from "../finding.ts";
import type { Entry, Snapshot } from "./snapshot.ts";

/** Findings that an edit to a submit-owned header also causes, and that `copy-altered` explains better. */
const SYMPTOMS: Code[] = ["name-mismatch", "role-mismatch", "recipient-mismatch", "header-invalid", "time-order"];

/** Files of one handoff: by id, or by name where the id is lost or is the very thing that was edited. */
function families(entries: Entry[]): Map<string, Entry[]> {
  const groups = new Map<string, Entry[]>();
  const join = (key: string, entry: Entry): void => void (groups.get(key)?.push(entry) ?? groups.set(key, [entry]));
  const doubtful: [Entry, string][] = [];
  for (const entry of entries) {
    const named = entry.id !== undefined && !entry.findings ? undefined : idInName(entry.name);
    if (named !== undefined && named !== entry.id) doubtful.push([entry, named]);
    else join(entry.id ?? `${entry.fingerprint ?? entry.name}`, entry);
  }
  for (const [entry, named] of doubtful) {
    const isRenamed = groups.get(entry.id ?? "")?.some(({ fingerprint }) => fingerprint === entry.fingerprint);
    join(isRenamed ? (entry.id ?? named) : named, entry);
  }
  return groups;
}

export function checkCopies(project: Project, { entries, unreadable }: Snapshot): Finding[] {
  const findings: Finding[] = [];
  // Where an inbox cannot be seen whole, that is the finding, not each copy that seems to be missing.
  const isBlind = (role: Role): boolean =>
    !isFolder(role.mailbox.worktree) ||
    role.workers.some((worker) => isMailboxLost(project, worker)) ||
    unreadable.some(({ path }) => path.startsWith(role.mailbox.folder("inbox")));
  const visible = new Set(project.roles.filter((role) => !isBlind(role)));
  for (const [key, family] of families(entries)) {
    const [first, second] = family;
    const isPlainPair =
      family.length === 2 &&
      first &&
      second &&
      !first.owner &&
      second.owner?.name === first.to &&
      first.fingerprint === second.fingerprint &&
      first.approved === second.approved;
    if (isPlainPair) continue;
    // People reuse ids, so their files are first matched by content. Only what is left over can be an edit.
    for (const group of isSubmitId(key) ? [family] : splitByContent(family))
      checkFamily(project, group, visible, findings);
  }
  return findings;
}

function splitByContent(family: Entry[]): Entry[][] {
  const groups = [...Map.groupBy(family, ({ fingerprint }) => fingerprint).values()];
  const isWhole = (group: Entry[]): boolean => group.some(({ owner }) => owner) && group.some(({ owner }) => !owner);
  const rest = groups.filter((group) => !isWhole(group));
  return [...groups.filter(isWhole), ...(rest.length === 2 ? [rest.flat()] : rest)];
}

function checkFamily(project: Project, family: Entry[], visible: Set<Role>, out: Finding[]): void {
  const originals = family.filter(({ owner, fingerprint }) => !owner && fingerprint !== undefined);
  const copies = family.filter(({ owner }) => owner);
  const matches = (copy: Entry): boolean => originals.some(({ fingerprint }) => fingerprint === copy.fingerprint);

  const copyKey = ({ owner, name, isForEach }: Entry): string =>
    `${owner?.name} ${isForEach && owner && reservedFor(name, owner.name)}`;
  for (const own of Map.groupBy(copies, copyKey).values()) {
    const role = own[0]?.owner;
    // The copy that has come furthest is the real one, unless it is not the one that was sent.
    const sound = own.filter(({ fingerprint }) => fingerprint !== undefined).reverse();
    // Alike files without an id are as many handoffs as they have names.
    const owed = new Set(originals.flatMap(({ id, name }) => (id === undefined ? withoutPrefixes(name) : []))).size;
    for (const [index, copy] of sound.entries()) {
      if (index < owed && matches(copy)) continue;
      const twin = sound.find(
        (other, at) =>
          at !== index &&
          (other.fingerprint === copy.fingerprint ? at < index : !matches(copy) && (matches(other) || at < index)),
      );
      if (!twin) continue;
      copy.findings = undefined;
      copies.splice(copies.indexOf(copy), 1);
      const message = `${role?.name} also has it as ${relative(project.root, pathOf(twin))}.`;
      out.push(
        finding("copy-duplicate", pathOf(copy), message, {
          about: [pathOf(twin)],
          file: fileIn(copy.place, copy.name),
        }),
      );
    }
  }

  const [original] = originals;
  if (!original) {
    out.push(...disagreementsAmong(project, copies));
    return;
  }
  if (!originals.some(({ approved }) => approved)) {
    const message = "This copy has 'approved' (written by approve), but its original was never approved.";
    for (const copy of copies) if (copy.approved) out.push(finding("header-early", pathOf(copy), message));
  }
  const altered = copies.filter((copy) => copy.fingerprint !== undefined && !matches(copy));
  if (altered[0]) {
    const allAgree =
      altered.length === copies.length && altered.every(({ fingerprint }) => fingerprint === altered[0]?.fingerprint);
    const blamesOriginal =
      allAgree &&
      (altered.length > 1 ||
        (original.findings !== undefined && original.place.state !== "failed" && !altered[0].findings));
    if (blamesOriginal) out.push(...alteration(project, original, altered[0], "its copy"));
    else for (const copy of altered) out.push(...alteration(project, copy, original, "the original"));
    if (blamesOriginal) return;
  }

  for (const sent of originals.filter(({ place }) => place.state === "sent").slice(0, 1)) {
    const recipients = splitRecipients(sent.to ?? "").flatMap((name) => findNamed(project.roles, name) ?? []);
    const lacking = recipients.filter((role) => visible.has(role) && !copies.some(({ owner }) => owner === role));
    const isMisfiled = copies.some(({ findings }) => findings?.some(({ code }) => code === "recipient-mismatch"));
    if (lacking.length === 0 || isMisfiled) continue;
    const about = lacking.flatMap(({ mailbox }) => [mailbox.folder("inbox/new"), mailbox.folder("inbox/in_process")]);
    out.push(
      finding(
        "copy-missing",
        pathOf(sent),
        `It was sent, but ${lacking.map(({ name }) => name).join(" and ")} has no copy.`,
        { about },
      ),
    );
  }
}

/** With the original pruned, a broadcast's copies can still be held against the commonest of them. */
function disagreementsAmong(project: Project, copies: Entry[]): Finding[] {
  const [commonest] = [...Map.groupBy(copies, ({ fingerprint }) => fingerprint).values()].sort(
    (a, b) => b.length - a.length,
  );
  const witness = commonest?.find(({ id }) => isSubmitId(id));
  if (!witness) return [];
  const differing = copies.filter(
    ({ fingerprint }) => fingerprint !== undefined && fingerprint !== witness.fingerprint,
  );
  return differing.flatMap((copy) => alteration(project, copy, witness, "another copy"));
}

/** Reads both files again to say what differs. */
function alteration(project: Project, suspect: Entry, witness: Entry, witnessIs: string): Finding[] {
  const [edited, intact] = readSoundMail([suspect, witness].map(({ place, name }) => fileIn(place, name))).map(
    ({ handoff }) => handoff,
  );
  if (!edited || !intact) return [];
  const names = IDENTITY_HEADERS.filter((name) => header(edited, name) !== header(intact, name));
  const shown = (value: string | undefined): string => (value === undefined ? "absent" : quoted(value));
  const differences = names.map(
    (name) => `'${name}' is ${shown(header(edited, name))} here, but ${shown(header(intact, name))} there`,
  );
  if (comparableBody(edited) !== comparableBody(intact)) differences.push("the bodies differ");
  const isSymptom = ({ code, message }: Finding): boolean =>
    (SYMPTOMS.includes(code) && names.length > 0) ||
    ((code === "header-missing" || code === "header-repeated") && names.some((name) => message.includes(`'${name}'`)));
  // A repeated header is the more exact account of its own edit.
  if (suspect.findings?.some((own) => own.code === "header-repeated" && isSymptom(own)) && differences.length === 1) {
    suspect.findings = suspect.findings.filter(({ code }) => !SYMPTOMS.includes(code));
    return [];
  }
  suspect.findings = suspect.findings?.filter((own) => !isSymptom(own));
  const line = names[0] ? findHeader(edited, names[0])?.line : (edited.headers.at(-1)?.line ?? 0) + 2;
  const message = `It differs from ${witnessIs}, ${relative(project.root, pathOf(witness))}: ${differences.join("; ")}.`;
  return [finding("copy-altered", pathOf(suspect), message, { line, about: [pathOf(witness)] })];
}
