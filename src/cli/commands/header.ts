import { resolve } from "@std/path";
import { writeHeader } from "../../app/operator/header.ts";
import { RULES } from "../../protocol/headers.ts";
import { readHeader } from "../../queue/admin/edit-header.ts";
import { usageError } from "../../system/failure.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

const OWNERS: string[] = [...new Set(RULES.map(({ owner }) => owner))];

export default command({
  usage: ["FILE NAME", "FILE NAME VALUE --as OWNER"],
  notes: ["Reading a header that is absent prints nothing and exits 1.", `The owners are ${OWNERS.join(", ")}.`],
  examples: ["swarmforge header mail.handoff task", "swarmforge header held.handoff approved true --as approve"],
  flags: {
    as: {
      type: "string",
      valueHint: "OWNER",
      choices: OWNERS,
      description: "The step you write as. Another owner's header is refused",
    },
  },
  operands: [2, 3],
  async run({ flags, operands: [file = "", name = "", newValue], caller }) {
    if ((newValue === undefined) !== (flags.as === undefined))
      throw usageError("To set a header, give both VALUE and --as OWNER.");
    const path = resolve(caller.folder, file);
    if (newValue !== undefined && flags.as !== undefined) {
      await writeHeader(caller, path, { name, value: newValue, owner: flags.as });
    }
    const value = newValue?.trim() ?? readHeader(path, name);
    reply(flags, {
      text: () => (value === undefined || flags.as ? [] : [value]),
      json: () => ({ name, value: value ?? null }),
    });
    return value === undefined ? 1 : 0;
  },
});
