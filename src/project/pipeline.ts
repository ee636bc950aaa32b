import type { Role } from "./roles.ts";

/** The order of the roles, and what follows from it. */
export class Pipeline {
  constructor(private readonly roles: Role[]) {}

  get first(): Role | undefined {
    return this.roles[0];
  }

  /** Its git handoffs finish a task. */
  get last(): Role | undefined {
    return this.roles.at(-1);
  }

  /** The roles that work on the root's own branch, where tasks start. Forks of upstream may have none, or several. */
  get masters(): Role[] {
    return this.roles.filter(({ workers }) => workers.some(({ worktreeName }) => worktreeName === "master"));
  }

  get master(): Role | undefined {
    return this.masters[0];
  }

  /** Whom `role` hands its work to. The last role hands it back to the first, to be merged. */
  next(role: Role): Role {
    return this.roles[this.roles.indexOf(role) + 1] ?? this.first ?? role;
  }

  /** Who gets a non-forwarding copy of each git handoff that `sender` sends. */
  reverseRecipients(sender: Role): Role[] {
    const above = this.roles.slice(0, this.roles.indexOf(sender));
    return sender.propagation === "back-all" ? above : sender.propagation === "back-one" ? above.slice(-1) : [];
  }
}
