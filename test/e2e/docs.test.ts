import { expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { CATALOG } from "../../src/cli/catalog.ts";
import { CODES } from "../../src/doctor/codes.ts";
import { RULES } from "../../src/protocol/headers.ts";
import { shellWord } from "../../src/text/wording.ts";
import { CHECKOUT, ENV, exec, PROGRAM, swarmforge } from "../support/program.ts";
import { onCleanUp, read, scratchFolder, write } from "../support/scratch.ts";
import { makeRepository } from "../support/swarm.ts";
import { upstreamProject } from "../support/upstream.ts";

const MANUAL = readdirSync(`${CHECKOUT}/docs`).filter((name) => name.endsWith(".md"));
const PAGES = ["README.md", ...MANUAL.map((name) => `docs/${name}`)];
const code = (text) => `\`${text}\``;

const TABLES = {
  commands: [["Command", "Job"], ...Object.entries(CATALOG).map(([name, { summary }]) => [code(name), summary])],
  headers: [
    ["Header", "Owner", "From", "Required for", "Meaning"],
    ...RULES.map((rule) => [
      code(rule.name),
      [rule.owner, rule.rewrittenBy ?? []].flat().join(", then "),
      code(rule.from),
      rule.required ?? "",
      rule.meaning,
    ]),
  ],
  codes: [
    ["Subject", "Code", "Severity", "Finds", "`--fix` will"],
    ...Object.entries(CODES).map(([name, rule]) => [
      rule.subject,
      code(name),
      rule.severity,
      rule.finds,
      rule.repair ?? "",
    ]),
  ],
};

function markdown([titles, ...rows]) {
  return [titles, titles.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |\n`).join("");
}

test.each(PAGES)("%s has the source's tables, and links that lead somewhere", (page) => {
  const path = `${CHECKOUT}/${page}`;
  const current = read(path).replace(
    /(<!-- table: (\w+) -->\n).*?(?=<!-- end -->)/gs,
    (_, opening, name) => opening + markdown(TABLES[name]),
  );
  if (process.env.UPDATE_DOCS) write(path, current);
  expect(read(path)).toBe(current);
  for (const [, target, anchor] of current.matchAll(/\]\((?!https:)([^)#]+)(?:#([^)]+))?\)/g)) {
    expect(existsSync(`${dirname(path)}/${target}`)).toBe(true);
    const headings = [...read(`${dirname(path)}/${target}`).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
    if (anchor) expect(headings).toContain(anchor);
  }
});

for (const page of PAGES) {
  for (const [index, [, isUpstream, script]] of [
    ...read(`${CHECKOUT}/${page}`).matchAll(/^```sh run( upstream)?\n(.*?)^```/gms),
  ].entries()) {
    test(`example ${index + 1} of ${page} runs`, () => {
      const folder = scratchFolder();
      const root = isUpstream
        ? upstreamProject("september", "window lead codex master\n").root
        : makeRepository(`${folder}/project`);
      write(`${folder}/bin/swarmforge`, `#!/bin/sh\nexec ${PROGRAM.map(shellWord).join(" ")} "$@"\n`, 0o755);
      onCleanUp(() => swarmforge(["stop", root]));
      const { code: exit, err } = exec(["bash", "-e", "-c", script], {
        cwd: root,
        env: { PATH: `${folder}/bin:${ENV.PATH}` },
      });
      expect([exit, exit === 0 ? "" : err]).toEqual([0, ""]);
    });
  }
}
