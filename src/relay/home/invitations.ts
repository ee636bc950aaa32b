// `hub invite` and `hub revoke`.

import { down } from "../../launch/down.ts";
import { workerNamed } from "../../project/acting-worker.ts";
import type { Context } from "../../project/context.ts";
import { rootCheckout } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import type { Machine } from "../../project/placement.ts";
import { HOME, placementText } from "../../project/placement.ts";
import type { Project } from "../../project/project.ts";
import { whyStaysHome } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { handBack } from "../../queue/admin/hand-back.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import type { Step } from "../../store/journal/steps.ts";
import { linkPath, linkStep, newLink } from "../../store/links.ts";
import { withQueue } from "../../store/locks.ts";
import { currentWork } from "../../store/mail/work.ts";
import { Failure, usageError } from "../../system/failure.ts";
import { removeDurably } from "../../system/fs/durable.ts";
import { askGit } from "../../system/git/run.ts";
import { didYouMean } from "../../text/spelling.ts";
import { quoted } from "../../text/wording.ts";
import { inviteOf, renderToken } from "../token.ts";
import { MACHINE_NAME } from "../wire.ts";
import { keyPath, readCertificate, readHubSettings, writeNewKey } from "./hub-files.ts";
import { awaitHub } from "./run-hub.ts";

function refuseUnlendable(project: Project, worker: Worker, machine: string): void {
  const refuse = (why: string): never => {
    throw new Failure("refused", "not-lendable", `Nothing was changed: ${worker.name} ${why}`);
  };
  const why = whyStaysHome(project, worker);
  if (why) refuse(`${why}, so it stays here.`);
  if (worker.machine && worker.machine !== machine)
    refuse(`is lent to ${worker.machine}. First run: swarmforge hub revoke ${worker.machine}`);
}

/**
 * Gives a machine exactly these workers, or without any ends its invitation. Its old key goes first, so a crash leaves
 * it with no access. Gives the new key, and whose work went back. Call with the queue locked.
 */
export function replaceMachine(project: Project, machine: Machine): { key: string; released: string[] } {
  const { root, placement } = project;
  const { name, workers } = machine;
  removeDurably(keyPath(root, name));
  const moving = project.workers.filter((worker) => worker.machine === name || workers.includes(worker.name));
  const released = moving.flatMap((worker) => (currentWork(worker).length > 0 ? worker.name : []));
  for (const worker of moving) handBack(project, worker, false);
  const isInvited = workers.length > 0;
  const key = isInvited ? writeNewKey(root, name) : "";
  const machines = [
    ...(placement.machines ?? []).filter((other) => other.name !== name),
    ...(isInvited ? [machine] : []),
  ];
  const linking: Step = isInvited
    ? linkStep(root, name, newLink(inviteOf(key)))
    : { do: "remove", path: linkPath(root, name) };
  takeAllOrNone(root, [
    linking,
    { do: "write", path: statePath(root, "placement"), text: placementText({ machines }) },
  ]);
  return { key, released };
}

export interface Invitation extends Machine {
  token: string;
  address: string;
  released: string[];
  /** Why the hub cannot be reached with it just now. */
  problem?: string;
}

/** Inviting a machine again ends its former token. */
export async function invite(context: Context, name: string, typed: string[]): Promise<Invitation> {
  const { project } = context;
  const { root } = project;
  if (!MACHINE_NAME.test(name) || name === HOME)
    throw usageError(
      `A machine's name is 1 to 32 small letters, digits, '-' or '_', other than '${HOME}'; got ${quoted(name)}.`,
    );
  const chosen = [...new Set(typed.map((worker) => workerNamed(project, worker)))];
  for (const worker of chosen) refuseUnlendable(project, worker, name);
  const [settings, certificate] = [readHubSettings(root), readCertificate(root)];
  if (!settings?.isOn || !certificate)
    throw new Failure("refused", "no-hub", "There is no hub. First run: swarmforge hub start");
  const format = askGit(rootCheckout(context), ["rev-parse", "--show-object-format"]).trim();
  const workers = chosen.map((worker) => worker.name);
  await down(context, workers, false);
  const { key, released } = await withQueue(root, () => replaceMachine(project, { name, workers }), context);
  const address = settings.advertise;
  const token = renderToken({
    address,
    certificate,
    machine: name,
    key,
    objectFormat: format === "sha256" ? format : "sha1",
  });
  return { name, workers, token, address, released, problem: await awaitHub(root) };
}

export async function revoke(context: Context, name: string): Promise<Machine & { released: string[] }> {
  const { project } = context;
  const { machines = [] } = project.placement;
  const machine = machines.find((other) => other.name === name);
  if (!machine) {
    const names = machines.map((other) => other.name);
    const advice = didYouMean(name, names) || (names.length > 0 ? ` Machines: ${names.join(", ")}.` : "");
    throw new Failure("refused", "unknown-machine", `No machine ${quoted(name)} is invited.${advice}`);
  }
  const { released } = await withQueue(project.root, () => replaceMachine(project, { name, workers: [] }), context);
  await awaitHub(project.root);
  return { ...machine, released };
}
