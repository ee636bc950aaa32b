import { draftFromFile, draftFromFlags, draftFromStandardInput } from "../../queue/send/draft-source.ts";
import { submit } from "../../queue/send/send.ts";
import { afterCompletion } from "../after-completion.ts";
import { type Section, tellAgent } from "../agent-output.ts";
import { command, usageError } from "../command.ts";
import { actor } from "../context.ts";
import { linesToText, reply } from "../reply.ts";

const AUDIT_ADVICE = [
  "Nothing was sent. Audit your work first:",
  "1. Read the inbound task again, with every source it names.",
  "2. Hold the work against each requirement, edge, failure and negative cases included.",
  "3. For each requirement, name your evidence, or call it a gap.",
  "4. Look through the diff, the checks, generated files and stray changes. Green checks are not proof.",
  "5. Fix what you find, commit, and audit once more.",
  "When nothing is left to fix, finish by running the handoff command again, unchanged.",
];

export default command({
  usage: [
    "DRAFT",
    "-",
    "--to ROLES --task NAME [--commit HASH] [--priority P]",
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
    to: { type: "string", valueHint: "ROLES", description: "The recipients, joined by commas" },
    task: { type: "string", valueHint: "NAME", description: "Send a git handoff for this task" },
    commit: { type: "string", valueHint: "HASH", description: "The commit to hand off; by default HEAD" },
    message: { type: "string", valueHint: "TEXT", description: "Send a note" },
    priority: { type: "string", valueHint: "P", description: "00 (first) to 99, high, normal or low; by default 50" },
    "dry-run": { type: "boolean", description: "Check it and change nothing" },
  },
  operands: [0, 1],
  async run({ flags, operands: [file], all }) {
    const { task, commit, message, priority } = flags;
    const fields = { to: all("to").join(",") || undefined, priority, task, commit, message };
    if (Object.values(fields).some((value) => value !== undefined) === (file !== undefined)) {
      throw usageError(
        "Usage: give one draft file, or -, or --to with --task or --message. See: swarmforge submit --help",
      );
    }
    const { project, role } = actor(flags);
    if (file === undefined && task === undefined && message === undefined && !project.profile.tracksTasks) {
      throw usageError("Add --task NAME to hand off a commit, or --message TEXT to send a note.");
    }
    const source =
      file === undefined
        ? draftFromFlags(fields)
        : file === "-"
          ? draftFromStandardInput()
          : draftFromFile(project, role, file);
    const result = await submit(project, role, source, flags["dry-run"] ?? false);
    const { notices } = result;
    if (result.outcome === "valid") {
      const json = (): object => ({ status: "HANDOFF_VALID", handoff: result.text });
      reply(flags, { text: () => [`HANDOFF VALID: ${source.label}`, "HANDOFF_NOT_QUEUED"], json, notices });
    } else if (result.outcome === "audit-required") {
      const head = [
        "AUDIT_REQUIRED",
        "HANDOFF_NOT_QUEUED",
        `TASK_ID: ${result.taskId}`,
        `COMMIT: ${result.commit}`,
        "",
      ];
      const json = (): object => ({
        status: "AUDIT_REQUIRED",
        task_id: result.taskId,
        commit: result.commit,
        advice: AUDIT_ADVICE.join("\n"),
      });
      reply(flags, { text: () => [...head, ...AUDIT_ADVICE], json, notices });
    } else {
      const text = (): string => linesToText(result.files.map(({ path }) => `HANDOFF QUEUED: ${path}`));
      const queued: Section = { text, json: () => ({ status: "HANDOFF_QUEUED", queued: result.files }), notices };
      const rest = result.completion ? await afterCompletion(project, role, result.completion) : [];
      tellAgent(flags, role, [queued, ...rest.map((section) => ({ ...section, json: () => renamed(section.json()) }))]);
    }
  },
});

/** The document's `status` is the send's; what follows it goes under `next`. */
function renamed({ status, ...rest }: { status?: string }): object {
  return { ...rest, ...(status ? { next: status } : {}) };
}
