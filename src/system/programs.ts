import { accessSync, constants } from "node:fs";
import { resolve } from "@std/path";
import type { Environment } from "./child.ts";
import { bestEffort } from "./failure.ts";
import { statOf } from "./fs/read.ts";

export function isExecutable(path: string): boolean {
  return bestEffort(() => statOf(path)?.isFile() && (accessSync(path, constants.X_OK) ?? true)) ?? false;
}

/** Where a shell in `folder` would find the program. */
export function findProgram(name: string, env: Environment, folder: string): string | undefined {
  const places = name.includes("/") ? [folder] : (env.PATH ?? "").split(":").filter(Boolean);
  return places.map((place) => resolve(folder, place, name)).find(isExecutable);
}
