import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { parseBoard, renderBoard, rowOf } from "../../src/protocol/cards.ts";
import { parseDraft } from "../../src/protocol/draft.ts";
import { isSameCandidate, parseAuditRecord, renderAuditRecord } from "../../src/protocol/formats/audit-record.ts";
import { parseConfig } from "../../src/protocol/formats/config-json.ts";
import { parseRoles, renderRoles, roleNameProblem } from "../../src/protocol/formats/roles-tsv.ts";
import { parseConf } from "../../src/protocol/formats/swarmforge-conf.ts";
import { header, identityOf, inboxCopy, parseHandoff, renderHandoff, withHeaders } from "../../src/protocol/handoff.ts";
import { copyName, frontName, parseName, submitId, submitName } from "../../src/protocol/names.ts";
import { PROFILES } from "../../src/protocol/profiles.ts";
import { interpretDraft } from "../../src/protocol/request.ts";

const holds = (...parts) => fc.assert(fc.property(...parts), { seed: 20270102, numRuns: 2000 });

const PIECES = [
  "\n",
  "\n",
  "\n\n",
  "\r\n",
  "\r",
  "\t",
  " ",
  ": ",
  ":",
  ",",
  '"',
  "{",
  "}",
  "[",
  "]",
  "#",
  "|",
  "\ufeff",
  "to: coder\n",
  "id: 1\n",
  "type: note\n",
  "to",
  "task",
  "X-Own",
  "window",
  "master",
  ":candidate",
  "constructor",
  "__proto__",
];
const text = fc
  .array(fc.oneof({ weight: 5, arbitrary: fc.constantFrom(...PIECES) }, fc.string({ unit: "binary", maxLength: 5 })), {
    maxLength: 30,
    size: "max",
  })
  .map((pieces) => pieces.join(""));
const word = fc
  .stringMatching(/^[A-Za-z][A-Za-z0-9_-]{0,62}$/, { size: "max" })
  .filter((name) => !roleNameProblem(name));
const ROLES = parseRoles("lead\tmaster\t.\ncoder\tcoder\tc\n").rows;

test("parsing and rendering a handoff keeps its bytes", () => {
  holds(text, (source) => void expect(renderHandoff(parseHandoff(source))).toBe(source));
});

test("a stamp is read back, and changes nothing of a handoff's identity or body", () => {
  holds(text, (source) => {
    const before = parseHandoff(source);
    fc.pre(before.headers.length > 0 && !before.headers.some(({ value }) => /\p{Cc}/u.test(value)));
    const after = parseHandoff(withHeaders(before, { dequeued_at: "now" }));
    expect([header(after, "dequeued_at"), identityOf(after), after.body]).toEqual([
      "now",
      identityOf(before),
      before.body,
    ]);
  });
});

test("a recipient's copy has the identity and the body of its original", () => {
  holds(text, (source) => {
    const original = parseHandoff(source);
    fc.pre(header(original, "to") !== undefined && !original.headers.some(({ value }) => /\p{Cc}/u.test(value)));
    const copy = parseHandoff(inboxCopy(original, { recipient: "coder", enqueued_at: "now" }));
    expect([identityOf(copy), copy.body]).toEqual([identityOf(original), original.body]);
  });
});

test("any draft is either usable or has a problem that says why not", () => {
  holds(text, fc.constantFrom(PROFILES.basic, PROFILES.managed), (source, profile) => {
    const { problems, type, recipients } = interpretDraft(parseDraft(source), ROLES, profile);
    expect(problems.length > 0 || (type !== undefined && recipients.length > 0)).toBe(true);
    for (const { message } of problems) expect(message).not.toMatch(/\p{Cc}/u);
  });
});

test("any table or conf gives a row or a problem, and any board keeps its cards", () => {
  holds(fc.oneof(text, fc.json()), (source) => {
    for (const { rows, problems } of [parseRoles(source), parseConf(source, "/root", ["codex"])])
      expect(rows.length + problems.length).toBeGreaterThan(0);
    expect(parseBoard(renderBoard(parseBoard(source))).map(({ card }) => card)).toEqual(
      parseBoard(source).map(({ card }) => card),
    );
  });
});

const SETTINGS = [
  [["profile"], (value) => value === "basic" || value === "managed"],
  [["approval"], (value) => value === "auto" || value === "off"],
  [["wake", "enabled"], (value) => typeof value === "boolean"],
  [["roles", "coder", "wake", "pauseMs"], (value) => typeof value === "number" && value >= 0 && value <= 60_000],
  [["wake", "nonsense"], () => false],
];

test.each([
  ["--url http://x/a#b --y", ["--url", "http://x/a#b", "--y"]],
  ["a#b # c", ["a#b"]],
  ["'a #b' #c#d", ["a #b"]],
])("a comment in the conf begins only at the start of a word: %s", (words, args) => {
  expect(parseConf(`window coder claude coder ${words}`, "/p", []).rows[0].args).toEqual(args);
});

test("a config is taken whole if its value is allowed, and else not at all, with the key named", () => {
  const value = fc.oneof(fc.constantFrom("basic", "off", "Off", true, 0, 60_000, 60_001, -1), fc.jsonValue());
  holds(fc.constantFrom(...SETTINGS), value, ([path, isAllowed], setting) => {
    const source = JSON.stringify(path.reduceRight((inner, key) => ({ [key]: inner }), setting));
    expect(parseConfig(source)).toEqual(
      isAllowed(setting)
        ? { config: JSON.parse(source), problems: [] }
        : { config: {}, problems: [{ message: expect.stringContaining(`'${path.join(".")}'`) }] },
    );
  });
});

test("text that is no JSON object is no config, and text without a candidate is no audit record", () => {
  holds(fc.oneof(text, fc.json()), (source) => {
    if (!/^\s*(\{|$)/.test(source)) expect(parseConfig(source).problems).toHaveLength(1);
    if (!source.includes(":candidate")) expect(parseAuditRecord(source)).toBeUndefined();
  });
});

test("an audit record that is cut off inside its candidate cannot be read", () => {
  holds(text, fc.nat(), (task, cut) => {
    const record = renderAuditRecord({ version: 1, task: task.replaceAll("}", ""), artifacts: ["a", "b"] }, 0);
    expect(parseAuditRecord(record.slice(0, cut % record.indexOf("}")))).toBeUndefined();
  });
});

test("parsing and rendering clean tables keeps their bytes", () => {
  holds(fc.uniqueArray(word, { minLength: 1, maxLength: 4 }), fc.constantFrom("", "\tback-one"), (names, eighth) => {
    const roles = names.map((name) => `${name}\t${name}\t/a b/${name}\ts\tA Name\tcodex\tbatch${eighth}\n`).join("");
    expect(renderRoles(parseRoles(roles).rows)).toBe(roles);
    const board = names.map((name, index) => `${name} x\tdone\tthen\tnow\tid-${name}\t${index}\n`).join("");
    expect(renderBoard(parseBoard(board).map(({ card }) => rowOf(card)))).toBe(board);
  });
});

test("every name we write fits the file system, and is well formed", () => {
  holds(
    word,
    fc.array(word, { minLength: 1, maxLength: 8 }),
    fc.integer({ min: 1, max: 20_000 }),
    (sender, recipients, number) => {
      const name = submitName("07", submitId(0, number, sender), recipients);
      for (const form of [name, copyName(name, recipients[0], number), frontName(name, recipients[0])]) {
        expect(Buffer.byteLength(form)).toBeLessThanOrEqual(255);
        expect(parseName(form)).toMatchObject({ priority: "07", stamp: "19700101T000000Z", sender });
      }
    },
  );
});

test("an audit record is read back, and so is one in upstream's own layout", () => {
  holds(text, fc.array(text), (task, artifacts) => {
    const candidate = { version: 1, task, artifacts, "non-forwarding": false };
    expect(isSameCandidate(parseAuditRecord(renderAuditRecord(candidate, 0)), candidate)).toBe(true);
  });
  const record =
    '{:created-at "2026-08-26T22:45:36Z", :candidate {:recipients ["a" "b"], :version 1, :task-id "x \\"y\\""}}\n';
  expect(parseAuditRecord(record)).toEqual({ recipients: ["a", "b"], version: 1, "task-id": 'x "y"' });
});
