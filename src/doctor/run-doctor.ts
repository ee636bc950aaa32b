import { relative } from "@std/path";
import { errorMessage } from "../system/failure.ts";
import type { Checkout } from "../system/git/run.ts";
import { compareText } from "../text/wording.ts";
import { CODES, type Code, type CodeRule, SEVERITIES, type Severity } from "./codes.ts";
import { type Examination, examine, type OnProgress } from "./examine.ts";
import type { Finding } from "./finding.ts";

export type ReportedFinding = Pick<Finding, "code" | "severity" | "path" | "line" | "message" | "fix"> & {
  fixable: boolean;
};

export interface RepairNote {
  code: Code;
  path: string;
  action: string;
  done: boolean;
  error?: string;
}

export interface Report {
  root: string;
  profile?: { name: string; reason: string };
  files: number;
  summary: Record<Severity, number>;
  findings: ReportedFinding[];
  repairs: RepairNote[];
}

/** One repair can bring the need for another to light. */
const REPAIR_ROUNDS = 4;

function repairFor({ code, manual }: Finding): string | undefined {
  const rule: CodeRule = CODES[code];
  return manual ? undefined : rule.repair;
}

/** `plan` says what `fix` would do. After `fix`, the findings are those that remain. */
export async function runDoctor(
  checkout: Checkout,
  mode: "check" | "plan" | "fix",
  onProgress: OnProgress,
): Promise<Report> {
  const root = checkout.folder;
  const short = (path: string): string =>
    path.startsWith(`${root}/`) ? path.slice(root.length + 1) : relative(root, path) || ".";
  const noteOf = (item: Finding): RepairNote => ({
    code: item.code,
    path: short(item.path),
    action: repairFor(item) ?? "",
    done: false,
  });
  let examination = await examine(checkout, onProgress);
  const repairs = mode === "plan" ? examination.findings.filter(repairFor).map(noteOf) : [];

  const tried = new Set<string>();
  for (let round = 0; mode === "fix" && round < REPAIR_ROUNDS; round++) {
    const { project, findings } = examination;
    // Until a copy points at itself, nothing else in it may be written.
    const moved = findings.filter(({ code }) => code === "project-moved");
    const due = (moved.length > 0 ? moved : findings).filter(
      (item) => repairFor(item) && !tried.has(`${item.code} ${item.path}`),
    );
    if (!project || due.length === 0) break;
    const { inRepairOrder, repair } = await import("./repairs/repairs.ts");
    for (const item of inRepairOrder(due)) {
      tried.add(`${item.code} ${item.path}`);
      try {
        await repair(project, item);
        repairs.push({ ...noteOf(item), done: true });
      } catch (error) {
        repairs.push({ ...noteOf(item), error: errorMessage(error) });
      }
    }
    examination = await examine(checkout, onProgress);
  }
  return reportOf(root, examination, repairs, short);
}

function reportOf(
  root: string,
  { project, findings, files }: Examination,
  repairs: RepairNote[],
  short: (path: string) => string,
): Report {
  const codes = new Map(Object.keys(CODES).map((code, index) => [code, index]));
  const rank = ({ severity, code }: Finding): number =>
    SEVERITIES.indexOf(severity) * codes.size + (codes.get(code) ?? 0);
  const sorted = findings.toSorted(
    (a, b) => rank(a) - rank(b) || compareText(a.path, b.path) || (a.line ?? 0) - (b.line ?? 0),
  );
  const summary = { error: 0, warning: 0, info: 0 };
  for (const { severity } of findings) summary[severity]++;
  return {
    root,
    profile: project && { name: project.profile.name, reason: project.profileReason },
    files,
    summary,
    findings: sorted.map((item) => {
      const { code, severity, path, line, message, fix } = item;
      return { code, severity, path: short(path), line, message, fix, fixable: repairFor(item) !== undefined };
    }),
    repairs,
  };
}
