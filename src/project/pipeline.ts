import type { Role } from "./roles.ts";
import { isRootWorker } from "./roles.ts";

/** The order of the roles, and what follows from it. */
export class Pipeline {
  constructor(readonly roles: Role[]) {}

  get first(): Role | undefined {
    return this.roles[0];
  }

  /** Only it can finish a task. */
  get last(): Role | undefined {
    return this.roles.at(-1);
  }

  /** The roles that work on the root's own branch, where tasks start. Forks of upstream may have none, or several. */
  get masters(): Role[] {
    return this.roles.filter(({ workers }) => workers.some(isRootWorker));
  }

  get master(): Role | undefined {
    return this.masters[0];
  }

  /** Whom `role` hands its work to. The last role hands it to the master, to be merged into the root's branch. */
  next(role: Role): Role {
    return this.roles[this.roles.indexOf(role) + 1] ?? this.master ?? this.first ?? role;
  }

  /** The roles to which `role` can return a task, the nearest last. */
  before(role: Role): Role[] {
    return this.roles.slice(0, this.roles.indexOf(role));
  }

  /** Who gets a non-forwarding copy of each git handoff that `sender` sends. */
  reverseRecipients(sender: Role): Role[] {
    const above = this.before(sender);
    return sender.propagation === "back-all" ? above : sender.propagation === "back-one" ? above.slice(-1) : [];
  }
}
