import { submit } from "../../app/agent/submit.ts";
import { openAsWorker } from "../../app/open.ts";
import { usageError } from "../../system/failure.ts";
import type { TextOrDefect } from "../../system/fs/read.ts";
import { readStream } from "../../system/fs/read.ts";
import { STDIN } from "../../system/stdio.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";
import { MESSAGE_FILE_FLAG, messageOf } from "../values.ts";

export default command({
  usage: [
    "DRAFT",
    "-",
    "--to ROLES --task NAME [--message TEXT] [--commit HASH] [--priority P]",
    "--to ROLES --message TEXT [--priority P]",
  ],
  notes: [
    "A draft holds headers only. Its file is deleted once it is queued.",
    "",
    "  type: git_handoff                  type: note",
    "  to: <role>[,<role>...]             to: <role>[,<role>...]",
    "  priority: 50                       priority: 50",
    "  task: <short-stable-task-name>     message: <up to 80 characters>",
    "  commit: HEAD",
  ],
  examples: ["swarmforge submit --to reviewer --task login", "swarmforge submit tmp/draft.txt"],
  flags: {
    to: {
      type: "string",
      valueHint: "ROLES",
      repeats: true,
      offers: "roles",
      description: "The recipients, joined by commas",
    },
    task: { type: "string", valueHint: "NAME", offers: "tasks", description: "Send a git handoff for this task" },
    commit: { type: "string", valueHint: "HASH", description: "The commit to hand off; by default HEAD" },
    message: { type: "string", valueHint: "TEXT", description: "Up to 1 MiB. Without --task it is sent as a note" },
    ...MESSAGE_FILE_FLAG,
    priority: {
      type: "string",
      valueHint: "P",
      description: "00 (first) to 99, high, normal or low; by default the task's",
    },
    "dry-run": { type: "boolean", description: "Check it and change nothing" },
  },
  operands: [0, 1],
  run({ flags, operands: [file], caller }) {
    const { task, commit, priority } = flags;
    const message = messageOf(flags, caller);
    const fields = { to: flags.to?.join(",") || undefined, priority, task, commit, message };
    if (Object.values(fields).some((value) => value !== undefined) === (file !== undefined)) {
      throw usageError(
        "Usage: give one draft file, or -, or --to with --task or --message. See: swarmforge submit --help",
      );
    }
    const piped = { label: "(standard input)", read: (limit: number): TextOrDefect => readStream(STDIN, limit) };
    const draft = file === undefined ? { fields } : file === "-" ? piped : { file };
    return submit(openAsWorker(caller), { draft, dryRun: flags["dry-run"] }, (answer) => reply(flags, answer));
  },
});
