import { relative, resolve } from "@std/path";
import type { Severity } from "../../doctor/codes.ts";
import { SEVERITIES } from "../../doctor/codes.ts";
import type { Report, ReportedFinding } from "../../doctor/run-doctor.ts";
import { oneLine, plural } from "../../text/wording.ts";
import { paint, remedyLines, type Style, wrap } from "./terminal.ts";

const SHOWN_PER_CODE = 5;
/** Of each severity, in one step. It hides the rest without a word. */
const GITHUB_SHOWS = 10;
const STYLES: Record<Severity, Style> = { error: "red", warning: "yellow", info: "cyan" };

/** The first few of each kind, and how many more there are. */
function summarised(findings: ReportedFinding[]): { shown: ReportedFinding[]; more: number }[] {
  const groups = Map.groupBy(findings, ({ severity, code }) => `${severity} ${code}`);
  return [...groups.values()].map((group) => ({
    shown: group.slice(0, SHOWN_PER_CODE),
    more: Math.max(0, group.length - SHOWN_PER_CODE),
  }));
}

function closingLine({ summary, files, profile }: Report): string {
  const counts = `${plural(summary.error, "error")}, ${plural(summary.warning, "warning")}`;
  return profile
    ? `${counts} in ${plural(files, "handoff file")}. Profile: ${profile.name} (${profile.reason}).`
    : `${counts}.`;
}

export function reportLines(report: Report): string[] {
  const { repairs, findings } = report;
  const repaired = repairs
    .slice(0, 20)
    .flatMap(({ action, path, done, error }) =>
      wrap(
        `${error ? `Could not ${action}` : done ? `Fixed: ${action}` : `Would ${action}`} (${path})${error ? `: ${error}` : ""}`,
        "",
        "  ",
      ),
    );
  const groups = summarised(findings).flatMap(({ shown, more }) => {
    const { severity, code } = shown[0] as ReportedFinding;
    const sameFix = shown.every(({ fix }) => fix === shown[0]?.fix);
    const entries = shown.flatMap(({ path, line, message, fix }) => [
      paint("dim", `  ${oneLine(path)}${line ? `:${line}` : ""}`),
      ...wrap(message, "    "),
      ...(sameFix ? [] : remedyLines(fix)),
    ]);
    const title = `${paint(STYLES[severity], severity)} ${paint("bold", code)}${shown.length > 1 ? ` (${shown.length + more})` : ""}`;
    return [
      title,
      ...entries,
      ...(more > 0 ? [`  and ${more} more; --format json lists them all`] : []),
      ...(sameFix ? remedyLines(shown[0]?.fix ?? "") : []),
      "",
    ];
  });
  return [
    ...repaired,
    ...(repairs.length > 20 ? [`and ${repairs.length - 20} more repairs`] : []),
    ...(repairs.length > 0 ? [""] : []),
    ...groups,
    ...wrap(closingLine(report), "").map((line) => paint(report.summary.error > 0 ? "red" : "green", line)),
  ];
}

/** GitHub's workflow commands. Paths count from the workspace, which need not be the project's root. */
export function annotationLines(report: Report): string[] {
  const data = (text: string): string => oneLine(text.replace(/[%\r\n]/g, encodeURIComponent));
  const property = (text: string): string => data(text).replace(/[:,]/g, encodeURIComponent);
  const workspace = resolve(process.cwd(), process.env.GITHUB_WORKSPACE || report.root);
  const annotations = SEVERITIES.flatMap((severity) => {
    const all = report.findings.filter((item) => item.severity === severity);
    const shown = summarised(all)
      .flatMap((group) => group.shown)
      .slice(0, GITHUB_SHOWS);
    const more = all.length - shown.length;
    return shown.map(({ code, path, line, message, fix }, index) => {
      const file = relative(workspace, resolve(report.root, path));
      const rest =
        more > 0 && index === shown.length - 1 ? `\nThere are ${more} more; --format json lists them all.` : "";
      return `::${severity === "info" ? "notice" : severity} file=${property(file)}${line ? `,line=${line}` : ""},title=${code}::${data(`${message}\nFix: ${fix}${rest}`)}`;
    });
  });
  return [...annotations, closingLine(report)];
}
