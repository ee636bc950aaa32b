import { openCheckout } from "../../app/open.ts";
import { type Report, runDoctor } from "../../doctor/run-doctor.ts";
import { usageError } from "../../system/failure.ts";
import { isTerminal, STDERR } from "../../system/stdio.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";
import { annotationLines, reportLines } from "../views/doctor.ts";

async function progressOnTerminal(): Promise<((files: number) => void) | undefined> {
  if (!isTerminal(STDERR) || !(await import("node:tty")).isatty(STDERR)) return undefined;
  const logger = (await import("../logger.ts")).createLogger();
  return (files) => logger.start(`${files} files checked`);
}

export default command({
  usage: ["[ROOT] [--fix [--dry-run]] [--strict] [--format text|json|github]"],
  notes: [
    "It changes nothing without --fix, which makes only repairs that cannot lose work.",
    "Exit codes: 0 no errors; 1 errors; 2 it could not run.",
  ],
  examples: ["swarmforge doctor", "swarmforge doctor --strict --format github"],
  flags: {
    fix: { type: "boolean", description: "Repair what can safely be repaired, then check again" },
    "dry-run": { type: "boolean", description: "With --fix: say what would be repaired" },
    strict: { type: "boolean", description: "Exit 1 for warnings too" },
    format: { type: "string", choices: ["text", "json", "github"], description: "github gives workflow annotations" },
  },
  operands: [0, 1],
  async run({ flags, operands: [root = flags.root], caller }) {
    if (flags["dry-run"] && !flags.fix)
      throw usageError("--dry-run goes with --fix. Without --fix, doctor changes nothing anyway.");
    const mode = flags.fix ? (flags["dry-run"] ? "plan" : "fix") : "check";
    const report: Report = await runDoctor(openCheckout({ ...caller, root }), mode, await progressOnTerminal());
    const text = (): string[] => (flags.format === "github" ? annotationLines(report) : reportLines(report));
    reply({ json: flags.json || flags.format === "json" }, { text, json: () => report, styled: true });
    return report.summary.error + (flags.strict ? report.summary.warning : 0) === 0 ? 0 : 1;
  },
});
