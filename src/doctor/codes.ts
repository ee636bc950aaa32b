export const SEVERITIES = ["error", "warning", "info"] as const;
export type Severity = (typeof SEVERITIES)[number];

export interface CodeRule {
  subject: "Configuration" | "Tree" | "Names" | "Ownership" | "Delivery" | "Progress";
  /** The usual one. A finding may be milder. */
  severity: Severity;
  finds: string;
  /** The usual remedy. Stalls bring their own. */
  fix?: string;
  /** What `--fix` does about it. */
  repair?: string;
}

const FIX = "swarmforge doctor --fix";

/** Every finding's stable code. docs/doctor.md is made from this table. */
// biome-ignore format: one row per code
export const CODES = {
  "roles-invalid": { subject: "Configuration", severity: "error", finds: "A bad row in `roles.tsv`", fix: "Correct the row, or relaunch the swarm, which rewrites the file." },
  "conf-invalid": { subject: "Configuration", severity: "error", finds: "A bad line in `swarmforge.conf`", fix: "Correct the line." },
  "conf-doubtful": { subject: "Configuration", severity: "warning", finds: "An unknown directive, a likely misspelt agent, or no master, in the conf", fix: "Correct it, unless your launcher is a fork that knows it." },
  "config-invalid": { subject: "Configuration", severity: "error", finds: "Bad JSON, an unknown key or role, or a bad value in `config.json`", fix: "Correct it, or delete the file." },
  "worktree-missing": { subject: "Configuration", severity: "error", finds: "A role's worktree does not exist", fix: "swarmforge init" },
  "project-moved": { subject: "Configuration", severity: "warning", finds: "The project was moved or copied, and is read-only", fix: `To work in it: ${FIX}`, repair: "point this copy at itself" },
  "other-protocol": { subject: "Configuration", severity: "warning", finds: "`routes.tsv` marks another protocol, so the mail is not checked", fix: "Use the project's own scripts." },
  "state-tracked": { subject: "Configuration", severity: "warning", finds: "Runtime state is tracked by git", fix: "git rm -r --cached .swarmforge, unless this tree is a fixture." },
  "shim-broken": { subject: "Configuration", severity: "error", finds: "A shim runs a binary that is not there", fix: "Run swarmforge install, or swarmforge shims, again." },
  "shim-lost": { subject: "Configuration", severity: "error", finds: "One of upstream's scripts is back in place of its shim", fix: "swarmforge install" },
  "git-failed": { subject: "Configuration", severity: "error", finds: "Git refuses the folder, cannot be run or does not answer", fix: "Put right what git reports." },
  "git-too-old": { subject: "Configuration", severity: "error", finds: "A git older than 2.33", fix: "Install a newer git." },
  "file-system-unfit": { subject: "Configuration", severity: "error", finds: "A file system without locks or hard links", fix: "Move the project to a local disk." },
  "mailbox-lost": { subject: "Tree", severity: "error", finds: "A mailbox that was deleted, with whatever mail it had", repair: "make it again, with the mail of each task that is with its role" },
  "folder-missing": { subject: "Tree", severity: "info", finds: "Missing mailbox folders; git and zip drop empty ones", fix: `None is needed; to make them: ${FIX}`, repair: "make the folders" },
  "unreadable": { subject: "Tree", severity: "error", finds: "A file or folder cannot be read, or is not what its name says", fix: "Correct its permissions or its name, or move it away." },
  "stray-file": { subject: "Tree", severity: "warning", finds: "A file that no command will ever read", fix: "If it is mail, end its name in .handoff; otherwise move it away." },
  "temp-file-old": { subject: "Tree", severity: "warning", finds: "A temporary file left by a killed command", fix: FIX, repair: "clear it" },
  "phantom-mailbox": { subject: "Tree", severity: "error", finds: "Mail in a mailbox that belongs to no role, such as one in a subfolder", fix: FIX, repair: "move the mail to its real mailbox" },
  "several-in-process": { subject: "Tree", severity: "error", finds: "A worker holds more than one task or batch", fix: FIX, repair: "return all but the oldest to new/" },
  "batch-empty": { subject: "Tree", severity: "warning", finds: "A batch in process with no handoffs", fix: FIX, repair: "remove the folder" },
  "batch-split": { subject: "Tree", severity: "warning", finds: "A batch that is half completed", fix: FIX, repair: "join it in process" },
  "lock-stale": { subject: "Tree", severity: "warning", finds: "A `sequence.lock` older than 2 s", fix: FIX, repair: "clear it" },
  "pid-stale": { subject: "Tree", severity: "warning", finds: "A pid file that names no daemon of this project", fix: FIX, repair: "clear it" },
  "counter-behind": { subject: "Tree", severity: "warning", finds: "A sequence counter below the ids in use", fix: FIX, repair: "advance the counter" },
  "change-unfinished": { subject: "Tree", severity: "warning", finds: "A killed command's change that the next command will finish", fix: FIX, repair: "finish it" },
  "audit-record-broken": { subject: "Tree", severity: "warning", finds: "An audit record that cannot be read", fix: "None is needed; the sender's next submit is challenged again." },
  "set-aside": { subject: "Tree", severity: "info", finds: "A file that was set aside", fix: "Read it, and delete it if it is of no use." },
  "name-malformed": { subject: "Names", severity: "error", finds: "A name in none of the known forms", fix: "Rename it." },
  "name-mismatch": { subject: "Names", severity: "error", finds: "A name whose priority, stamp, sequence, sender or recipients disagree with the headers", fix: "Rename it, or undo the edit to its headers." },
  "header-early": { subject: "Ownership", severity: "error", finds: "A header present before its owner's step", fix: "Remove the header. To put work back, use: swarmforge release" },
  "header-missing": { subject: "Ownership", severity: "error", finds: "A header missing after its owner's step", fix: "If you know its value: swarmforge header FILE NAME VALUE --as OWNER" },
  "header-repeated": { subject: "Ownership", severity: "error", finds: "A header that appears twice", fix: "Keep one line." },
  "header-invalid": { subject: "Ownership", severity: "error", finds: "A time, priority or commit that cannot be read", fix: "Correct the value." },
  "recipient-mismatch": { subject: "Ownership", severity: "error", finds: "`recipient` is not in `to`, or it or `worker` is not this mailbox's", fix: "Move the file to its recipient's inbox, or undo the edit." },
  "role-mismatch": { subject: "Ownership", severity: "error", finds: "`role` is not `from`", fix: "Undo the edit." },
  "foreign-outbox": { subject: "Ownership", severity: "error", finds: "Mail in another role's outbox", fix: "Move it to its sender's outbox, or run: swarmforge withdraw ID" },
  "copy-altered": { subject: "Ownership", severity: "error", finds: "A submit-owned header or the body differs between the original and a copy", fix: "Undo the edit. To change a handoff, withdraw it and submit another." },
  "time-order": { subject: "Ownership", severity: "error", finds: "Timestamps out of order", fix: "Check the machines' clocks, and undo any edit." },
  "file-broken": { subject: "Delivery", severity: "error", finds: "A handoff that is empty, cut off, too large, not text, or no regular file", fix: FIX, repair: "rebuild it from its original, or set it aside" },
  "copy-missing": { subject: "Delivery", severity: "warning", finds: "Sent, but a recipient has no copy", fix: "To deliver it again, copy it to the outbox. Until then, this is the only file that it has left." },
  "copy-duplicate": { subject: "Delivery", severity: "error", finds: "Two copies of one handoff in one inbox", fix: FIX, repair: "set the second copy aside" },
  "unknown-role": { subject: "Delivery", severity: "error", finds: "Undelivered mail for a role that does not exist", fix: "Correct its to header, or add the role." },
  "commit-gone": { subject: "Delivery", severity: "error", finds: "Live mail whose commit is not in the repository", fix: "Fetch it, if another clone has it. Otherwise have the sender hand the work off again, and complete or withdraw this." },
  "delivery-failed": { subject: "Delivery", severity: "error", finds: "A file in `failed/`, with its reason", fix: "Put the cause right and retry it, or withdraw it." },
  "board-row-broken": { subject: "Delivery", severity: "error", finds: "A row of `tasks.tsv` that is no card, or repeats one", fix: "Correct the row: name, lane, created and updated, separated by tabs." },
  "board-mismatch": { subject: "Delivery", severity: "warning", finds: "A card in an unknown lane, or not where its mail is", fix: "swarmforge board move NAME LANE" },
  "daemon-down": { subject: "Progress", severity: "warning", finds: "No daemon while mail waits" },
  "heartbeat-stale": { subject: "Progress", severity: "warning", finds: "A daemon that has shown no life for 15 s" },
  "delivery-delayed": { subject: "Progress", severity: "warning", finds: "Mail that stays in an outbox although a daemon runs, as on a full disk" },
  "machine-trouble": { subject: "Progress", severity: "warning", finds: "A hub that does not run, a machine that is turned away or cut off, or mail that has failed on one" },
  "receipt-overdue": { subject: "Progress", severity: "warning", finds: "Mail between machines that has had no receipt for a minute" },
  "machine-silent": { subject: "Progress", severity: "warning", finds: "A machine that has not joined, or has not been heard for a minute" },
  "tmux-missing": { subject: "Progress", severity: "warning", finds: "No tmux socket, or no server on it" },
  "agent-missing": { subject: "Progress", severity: "warning", finds: "No session, a dead pane, a bare shell, or an agent that keeps ending" },
  "agent-limited": { subject: "Progress", severity: "warning", finds: "An agent at a usage limit or an API failure" },
  "agent-busy": { subject: "Progress", severity: "warning", finds: "An agent that has long seemed busy with no work, while mail waits" },
  "claim-stuck": { subject: "Progress", severity: "warning", finds: "A waiting `claim` that leaves mail lying" },
  "work-stalled": { subject: "Progress", severity: "warning", finds: "An agent that has long been idle with unfinished work" },
  "wake-put-off": { subject: "Progress", severity: "warning", finds: "A dialog, a draft, or a person typing, in an agent's pane" },
  "mail-unclaimed": { subject: "Progress", severity: "warning", finds: "Mail unclaimed for 10 minutes or after repeated wakes, and why" },
  "held-for-approval": { subject: "Progress", severity: "info", finds: "A handoff that waits for the operator" },
  "merge-conflict": { subject: "Progress", severity: "warning", finds: "A role in the middle of a merge" },
  "forwarded-not-completed": { subject: "Progress", severity: "warning", finds: "Work that was handed on but is still held" },
  "work-unseen": { subject: "Progress", severity: "info", finds: "Work in process that its agent has not been shown" },
  "task-dropped": { subject: "Progress", severity: "warning", finds: "A task that was completed and not handed on, or not merged, or that has no mail left" },
  "task-blocked": { subject: "Progress", severity: "warning", finds: "A task that waits for one that is cancelled or deleted" },
  "task-rode-along": { subject: "Progress", severity: "info", finds: "A returned or cancelled task whose commits have reached the root with a later one" },
  "trail-ended": { subject: "Progress", severity: "warning", finds: "A task with no record, as from upstream's scripts, that a role completed mid-pipeline without handing it on", fix: "If it was meant to go on, have that role submit it." },
} as const satisfies Record<string, CodeRule>;

export type Code = keyof typeof CODES;
