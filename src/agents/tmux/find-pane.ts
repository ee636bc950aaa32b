import { findRoot, hasRoles } from "../../project/discovery.ts";
import type { Worker } from "../../project/roles.ts";
import type { Named } from "../../protocol/formats/roles-tsv.ts";
import type { Obstacle } from "../../protocol/wake.ts";
import { bestEffort } from "../../system/failure.ts";
import type { Pane } from "../../system/tmux.ts";
import { PANE_TAG, SESSION_TAG, sessionName } from "../../system/tmux.ts";
import { generic } from "../generic/adapter.ts";
import type { Occupant } from "./occupant.ts";

export function paneTag(root: string, worker: Named): string {
  return `${worker.name} ${root}`;
}

/** Two projects can name one socket, and then their sessions have the same names. */
function otherProjectOf({ tag, folder }: Pane, root: string): string | undefined {
  const taggedRoot = tag.slice(tag.indexOf(" ") + 1);
  if (tag !== "" && taggedRoot !== root && hasRoles(taggedRoot)) return taggedRoot;
  const around = folder.startsWith("/") ? bestEffort(() => findRoot(folder, false)) : undefined;
  return around === root ? undefined : around;
}

/**
 * The pane that is tagged as the worker's, wherever it is; else the oldest of its session, since a person's splits come
 * later. Once that one has closed or its agent has left, only a pane that runs a known agent can take its place.
 */
export async function findPane(
  panes: Pane[],
  root: string,
  worker: Worker,
  occupant: (pane: Pane) => Promise<Occupant | undefined>,
): Promise<Pane | Obstacle> {
  const [tag, session] = [paneTag(root, worker), sessionName(worker.session)];
  const tagged = panes.find((pane) => pane.tag === tag);
  const inSession = panes.filter((pane) => pane.sessions.includes(session));
  const [oldest] = inSession;
  const other = !tagged && oldest && otherProjectOf(oldest, root);
  if (other) return { code: "other-project", text: `the session '${session}' belongs to another project, ${other}` };

  const first = tagged ?? (oldest?.isSessionTagged && oldest.tag === "" ? undefined : oldest);
  const others = inSession.filter((pane) => pane !== first && pane.tag === "");
  if (first && (others.length === 0 || first.launch !== "" || (await occupant(first))?.isBareShell === false))
    return first;
  for (const pane of others) if (((await occupant(pane))?.adapter ?? generic) !== generic) return pane;
  if (first) return first;
  return oldest
    ? { code: "dead-pane", text: "its pane has closed" }
    : { code: "no-session", text: `there is no tmux session '${worker.session}'` };
}

/** So that the pane is found again if it is moved, and no other is taken for it if it closes. */
export function taggingCommands(panes: Pane[], pane: Pane, tag: string): string[][] {
  if (pane.tag === tag) return [];
  return [
    ...panes.filter((former) => former.tag === tag).map(({ id }) => ["set-option", "-pu", "-t", id, PANE_TAG]),
    ["set-option", "-p", "-t", pane.id, PANE_TAG, tag],
    ["set-option", "-t", pane.id, SESSION_TAG, "1"],
  ];
}
