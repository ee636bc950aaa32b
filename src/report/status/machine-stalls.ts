// The stalls that lie with another machine, or with the way to it.

import { statePath } from "../../project/layout.ts";
import { HOME } from "../../project/placement.ts";
import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import { trueOrAbsent } from "../../protocol/json.ts";
import { MACHINE_PATIENCE_MS } from "../../store/links.ts";
import { exists } from "../../system/fs/read.ts";
import { duration } from "../../text/duration.ts";
import { inert, oneLine } from "../../text/wording.ts";
import type { LiveState } from "./live-state.ts";
import type { MachineState } from "./machines.ts";
import type { Stall, StallCode } from "./stall.ts";
import { whose } from "./stall.ts";

export function machineStalls(state: LiveState): Stall[] {
  const { project, daemon, report, machines } = state;
  const problem = daemon.running ? report.relay?.hub?.problem : undefined;
  const ofHub: Stall[] = problem
    ? [
        {
          code: "machine-trouble",
          path: statePath(project.root, "hub"),
          message: `The hub does not run: ${problem}`,
          fix: "Put that right, or choose another address: swarmforge hub start --listen HOST:PORT",
        },
      ]
    : [];
  // The home has given a worker another worktree.
  const unmade = project.placement.joined ? project.workers.filter(({ worktree }) => !exists(`${worktree}/.git`)) : [];
  return [
    ...ofHub,
    ...unmade.map(
      (worker): Stall => ({
        code: "machine-trouble",
        ...whose(worker),
        path: worker.worktree,
        message: `${worker.name} has no worktree, and so asks for no work.`,
        fix: "swarmforge up\nOr, if you start its agent yourself: swarmforge init",
      }),
    ),
    ...machines.flatMap((machine) => [linkStall(state, machine) ?? [], ...toldBy(state, machine)].flat()),
  ];
}

function linkStall({ now, workers, daemon }: LiveState, machine: MachineState): Stall | undefined {
  const { name, path, trouble, heardAt, unreceiptedSince = now, hasJoined } = machine;
  const own = workers.filter(({ worker }) => worker.machine === name);
  const holders = own.filter(({ facts }) => facts.hasWork);
  const idle = name !== HOME && holders.length === 0 && !own.some(({ waiting }) => waiting > 0);
  const silentMs = now - (heardAt ?? 0);
  if (trouble)
    return {
      code: "machine-trouble",
      path,
      message: trouble.message,
      fix: trouble.fix,
      passing: trueOrAbsent(trouble.isPassing === true),
    };
  if (!hasJoined) {
    const fix = `On ${name}, give its token to: swarmforge join DIR\nOr: swarmforge hub revoke ${name}`;
    return { code: "machine-silent", path, message: `${name} is invited, but has not joined.`, fix, idle };
  }
  const looking = daemon.running && name !== HOME ? `On ${name}: swarmforge status` : "swarmforge daemon --detach";
  const releasing = holders
    .slice(0, 3)
    .map(({ worker }) => `\nOr take its work back: swarmforge release --role ${worker.name}`);
  const fix = looking + releasing.join("");
  const heard =
    heardAt === undefined ? "has not been heard from" : `was last heard ${duration(Math.max(silentMs, 0))} ago`;
  if (now - unreceiptedSince >= MACHINE_PATIENCE_MS) {
    const message = `Mail with ${name} has had no receipt for ${duration(now - unreceiptedSince)}. It ${heard}.`;
    return { code: "receipt-overdue", path, message, fix };
  }
  if (silentMs < MACHINE_PATIENCE_MS || name === HOME) return undefined;
  return { code: "machine-silent", path, message: `${name} ${heard}.`, fix, idle };
}

function toldBy({ project, workers }: LiveState, { name, path, stalls }: MachineState): Stall[] {
  return stalls.map(({ code, worker: named, message, fix, idle, passing }) => {
    const worker = findNamed(project.workers, named);
    return {
      code: code as StallCode,
      ...(worker && whose(worker)),
      machine: name,
      path: worker?.mailbox.top ?? path,
      message: `On ${name}: ${oneLine(message)}`,
      fix: `On ${name}: ${inert(fix)}`,
      // It does not know of the mail that waits here.
      idle:
        idle &&
        !workers.some((own) => own.waiting > 0 && own.worker.machine === name && own.worker === (worker ?? own.worker)),
      passing,
    };
  });
}
