export const PROFILE_NAMES = ["basic", "managed"] as const;
export type ProfileName = (typeof PROFILE_NAMES)[number];

/** Everything in which upstream's two generations differ. Code asks for a setting, never for the profile's name. */
export interface Profile {
  name: ProfileName;
  /** All senders use the root's outbox and sequence, rather than their worktree's. */
  rootOutbox: boolean;
  /** A draft file must lie under `tmp/` in the sender's worktree. */
  draftsInTmp: boolean;
  /** Prose and an unusable priority in a draft give a notice, rather than an error. */
  forgivingDrafts: boolean;
  /** The commit is HEAD, whatever the draft says. */
  alwaysHead: boolean;
  /** `task_id`, `artifacts`, `task_base_commit`, `carries`, and the checks on them. */
  tracksTasks: boolean;
  auditGate: boolean;
  /** Reverse copies, and `non-forwarding` mail from the last role. */
  propagates: boolean;
  completesOnSend: boolean;
  /** The git body names `merge_and_process.sh` and says whose structure to keep. */
  structuredBody: boolean;
  mergesOnClaim: boolean;
  waitsForApproval: boolean;
  /** `complete` claims the next work, rather than printing `MAIL_WAITING`. */
  claimsAfterComplete: boolean;
  archivesPanes: boolean;
}

export const PROFILES: Record<ProfileName, Profile> = {
  basic: {
    name: "basic",
    rootOutbox: false,
    draftsInTmp: false,
    forgivingDrafts: false,
    alwaysHead: false,
    tracksTasks: false,
    auditGate: false,
    propagates: false,
    completesOnSend: false,
    structuredBody: false,
    mergesOnClaim: false,
    waitsForApproval: false,
    claimsAfterComplete: true,
    archivesPanes: false,
  },
  managed: {
    name: "managed",
    rootOutbox: true,
    draftsInTmp: true,
    forgivingDrafts: true,
    alwaysHead: true,
    tracksTasks: true,
    auditGate: true,
    propagates: true,
    completesOnSend: true,
    structuredBody: true,
    mergesOnClaim: true,
    waitsForApproval: true,
    claimsAfterComplete: false,
    archivesPanes: true,
  },
};
