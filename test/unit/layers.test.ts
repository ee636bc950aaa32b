import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import { CHECKOUT } from "../support/program.ts";
import { read } from "../support/scratch.ts";

const SOURCE = `${CHECKOUT}/src`;
const LAYERS =
  "main.ts cli mcp daemon relay launch doctor report install app agents queue store project protocol system text".split(
    " ",
  );
const FILES = readdirSync(SOURCE, { recursive: true }).filter(
  (file) => file.endsWith(".ts") && !file.endsWith(".d.ts"),
);

function importsOf(file, pattern = /(?:from |import\()"([^"]+)"/g) {
  const names = [...read(`${SOURCE}/${file}`).matchAll(pattern)].map(([, name]) => name);
  return names.map((name) => (name.startsWith(".") ? relative(SOURCE, resolve(SOURCE, dirname(file), name)) : name));
}

const layerOf = (file) => LAYERS.indexOf(file.split("/")[0]);

test("imports go down the layers only", () => {
  expect(FILES.filter((file) => layerOf(file) < 0)).toEqual([]);
  const upward = FILES.flatMap((file) =>
    importsOf(file)
      .filter((other) => FILES.includes(other) && layerOf(other) < layerOf(file))
      .map((other) => `${file} imports ${other}`),
  );
  expect(upward).toEqual([]);
});

test("no file imports itself, by however long a way", () => {
  const imports = new Map(FILES.map((file) => [file, importsOf(file).filter((other) => FILES.includes(other))]));
  // Whatever imports nothing that is left is in no circle.
  for (let size = 0; size !== imports.size;) {
    size = imports.size;
    const imported = new Set([...imports.values()].flat());
    for (const [file, others] of imports)
      if (!imported.has(file) || !others.some((other) => imports.has(other))) imports.delete(file);
  }
  expect([...imports.keys()]).toEqual([]);
});

test("only the front ends read the process's environment, folder or input, or end it", () => {
  const inner = FILES.filter((file) => layerOf(file) > LAYERS.indexOf("cli"));
  const reads = /process\.(env|cwd|stdin|exit|on)\b|(?<!const )\bSTDIN\b/;
  expect(inner.filter((file) => reads.test(read(`${SOURCE}/${file}`)))).toEqual([]);
});

test("the protocol is pure", () => {
  const imports = FILES.filter((file) => file.startsWith("protocol/")).flatMap((file) => importsOf(file));
  expect(imports.filter((name) => !/^(protocol|text)\//.test(name))).toEqual(["shlex"]);
});

test.each(["submit", "claim", "complete"])(
  "%s starts without consola, child processes or anything for people",
  (command) => {
    const loaded = new Set(["main.ts", `cli/commands/${command}.ts`]);
    for (const file of loaded)
      if (FILES.includes(file))
        for (const other of importsOf(file, /^import (?!type )[^;]*from "([^"]+)"/gm)) loaded.add(other);
    expect([...loaded].filter((name) => !FILES.includes(name)).sort()).toEqual([
      "@std/path",
      "citty",
      "node:buffer",
      "node:fs",
    ]);
    expect(
      [...loaded].filter((name) => /^(daemon|launch|agents|doctor|report|install|cli\/views)\//.test(name)),
    ).toEqual([]);
  },
);
