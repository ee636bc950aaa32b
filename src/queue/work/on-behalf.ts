// A claim for a worker whose agent is not there to make it. It merges nothing, and leaves the work unseen.

import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import type { Work } from "../../store/mail/work.ts";
import { itemsOf } from "../../store/mail/work.ts";
import { holdsAhead } from "../approval/guard.ts";
import type { Taking } from "./take-mail.ts";
import { lacksStamp, nextMail, stampLate, takeMail, workAfterTidying } from "./take-mail.ts";
import { receiveModeOf } from "./work-shape.ts";

/** Its current work, or else the next among `names`. A batch ends before `byteLimit`. Call with the queue locked. */
export function claimOnBehalf(project: Project, worker: Worker, names: string[], byteLimit: number): Work | undefined {
  const taking: Taking = { project, worker, notices: [], stillness: undefined };
  const [current] = workAfterTidying(worker);
  if (current) stampLate(taking, itemsOf(current).filter(lacksStamp));
  if (current || names.length === 0 || holdsAhead(project, worker).length > 0) return current;
  const mode = receiveModeOf(worker.role);
  let bytes = 0;
  const mail = nextMail(taking, mode, names).filter(({ stats }, index) => {
    bytes += stats.size;
    return index === 0 || bytes <= byteLimit;
  });
  return mail.length > 0 ? takeMail(taking, mail, mode) : undefined;
}
