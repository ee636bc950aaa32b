export const PROFILE_NAMES = ["basic", "managed"] as const;
export type ProfileName = (typeof PROFILE_NAMES)[number];

/**
 * Everything in which upstream's two generations differ, by the step that reads it.
 * Code asks for a setting, never for the profile's name.
 */
export interface Profile {
  name: ProfileName;
  draft: {
    /** A draft file must lie under `tmp/` in the sender's worktree. */
    inTmp: boolean;
    /** Prose and an unusable priority give a notice, rather than an error. */
    forgiving: boolean;
    /** The commit is HEAD, whatever the draft says. */
    alwaysHead: boolean;
  };
  send: {
    /** All senders use the root's outbox and sequence, rather than their worktree's. */
    rootOutbox: boolean;
    /** `task_id`, `artifacts`, `task_base_commit`, `carries`, and the checks on them. */
    tracksTasks: boolean;
    auditGate: boolean;
    /** Reverse copies, and `non-forwarding` mail from the last role. */
    propagates: boolean;
    /** A git handoff completes the current work. */
    completes: boolean;
    /** The git body names `merge_and_process.sh` and says whose structure to keep. */
    structuredBody: boolean;
  };
  claim: {
    merges: boolean;
    waitsForApproval: boolean;
  };
  complete: {
    /** It claims the next work, rather than printing `MAIL_WAITING`. */
    claimsNext: boolean;
    archivesPanes: boolean;
  };
}

function profile(name: ProfileName, isManaged: boolean): Profile {
  return {
    name,
    draft: { inTmp: isManaged, forgiving: isManaged, alwaysHead: isManaged },
    send: {
      rootOutbox: isManaged,
      tracksTasks: isManaged,
      auditGate: isManaged,
      propagates: isManaged,
      completes: isManaged,
      structuredBody: isManaged,
    },
    claim: { merges: isManaged, waitsForApproval: isManaged },
    complete: { claimsNext: !isManaged, archivesPanes: isManaged },
  };
}

export const PROFILES: Record<ProfileName, Profile> = {
  basic: profile("basic", false),
  managed: profile("managed", true),
};
