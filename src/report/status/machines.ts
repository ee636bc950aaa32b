// The other machines, as the home sees them; or the home, as one of those sees it.

import { HOME } from "../../project/placement.ts";
import type { Project } from "../../project/project.ts";
import type { DaemonInfo } from "../../store/daemon-info.ts";
import type { DaemonReport, PeerRecord } from "../../store/daemon-state.ts";
import { INVITE_AGAIN, linkPath, readLink } from "../../store/links.ts";
import { errorMessage } from "../../system/failure.ts";

export interface MachineState {
  name: string;
  workers: string[];
  path: string;
  hasJoined: boolean;
  heardAt?: number;
  /** Since when the oldest item, in either direction, has had no receipt. */
  unreceiptedSince?: number;
  trouble?: PeerRecord["trouble"];
  stalls: NonNullable<PeerRecord["stalls"]>;
}

export function machineStates(
  { root, placement, workers: all }: Project,
  daemon: DaemonInfo,
  { relay }: DaemonReport,
): MachineState[] {
  const peers = placement.joined ? [{ name: HOME }] : (placement.machines ?? []);
  return peers.map(({ name }) => {
    const workers = all.flatMap((worker) => (worker.machine === name ? worker.name : []));
    const state = { name, workers, path: linkPath(root, name), hasJoined: true, stalls: [] };
    try {
      const link = readLink(root, name);
      if (!link) throw new Error(`${state.path} is gone.`);
      const record = relay?.peers[name]?.invite === link.invite ? relay.peers[name] : undefined;
      const live = daemon.running ? record : undefined;
      const since = [link.pending[0]?.at ?? [], record?.waitingSince ?? []].flat();
      return {
        ...state,
        hasJoined: link.receipted.seq + link.received.seq > 0,
        heardAt: record?.heardAt,
        unreceiptedSince: since.length > 0 ? Math.min(...since) : undefined,
        trouble: live?.trouble,
        stalls: live?.stalls ?? [],
      };
    } catch (error) {
      return { ...state, trouble: { message: errorMessage(error), fix: INVITE_AGAIN } };
    }
  });
}
